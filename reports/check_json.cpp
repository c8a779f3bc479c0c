#include <array>

#include "reports/json.hpp"
#include "reports/json_document.hpp"
#include "reports/words.hpp"

namespace exactq::reports {
namespace {

constexpr std::array<std::string_view, 3> kForms{"pair", "runtime", "dump"};
constexpr std::array<std::string_view, 6> kKinds{"ambiguity", "parameters", "refusal",
                                                 "hang",      "crash",      "wrong-value"};

void add_if_any(Json& json, const char* key, const std::string& text) {
  if (!text.empty()) json[key] = text;
}

void add_if_any(Json& json, const char* key, const std::optional<ObservedError>& error) {
  if (!error) return;
  json[key] = {{"elements", error->elements},
               {"differing", error->differing},
               {"share", error->share()},
               {"max_ulp", error->max_ulp},
               {"mean_signed_ulp", error->mean_signed_ulp}};
}

Json json_of(const CheckedRegion& region) {
  Json json{{"output", region.output},
            {"nodes", region.nodes},
            {"operators", region.operators},
            {"lowered", !region.counterpart.empty()},
            {"verdict", name_of(region.verdict)}};
  if (region.bound_ulp) {
    json["bound_ulp"] = *region.bound_ulp;
  } else {
    json["reason"] = region.reason.empty() ? "samples prove no bound" : region.reason;
  }
  add_if_any(json, "counterpart", region.counterpart);
  add_if_any(json, "local", region.local);
  add_if_any(json, "drift", region.drift);
  add_if_any(json, "cause", region.cause);
  add_if_any(json, "witness", region.witness);
  return json;
}

Json json_of(const Finding& finding) {
  Json json{{"kind", kKinds[finding.kind]}, {"tensor", finding.tensor}, {"detail", finding.detail}};
  add_if_any(json, "error", finding.error);
  add_if_any(json, "cause", finding.cause);
  add_if_any(json, "witness", finding.witness);
  return json;
}

}  // namespace

std::string to_json(const Check& check) {
  Json json = document("check", check.verdict);
  json["form"] = kForms[check.form];
  json["model"] = check.model;
  json["subject"] = check.subject;
  json["max_ulp"] = check.max_ulp;
  json["scope"] = json_of_scope(check.scope);
  json["notes"] = check.notes;
  json["findings"] = Json::array();
  for (const Finding& finding : check.findings) json["findings"].push_back(json_of(finding));
  json["regions"] = Json::array();
  for (const CheckedRegion& region : check.regions) json["regions"].push_back(json_of(region));
  return written(json);
}

}  // namespace exactq::reports
