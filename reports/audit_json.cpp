#include "reports/json.hpp"
#include "reports/json_document.hpp"
#include "reports/words.hpp"

namespace exactq::reports {
namespace {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// A list for each field keeps a model's thousands of channels small.
template <class Field>
Json column(const std::vector<ChannelAudit>& channels, Field field) {
  Json values = Json::array();
  for (const ChannelAudit& channel : channels) values.push_back(std::invoke(field, channel));
  return values;
}

Json json_of(const BiasError& error) {
  return {{"shift", error.shift}, {"bound_ulp", or_null(error.bound_ulp)}};
}

Json channels_of(const ProductAudit& product) {
  const std::vector<ChannelAudit>& all = product.channels;
  Json json{{"accumulator_low", column(all, &ChannelAudit::accumulator_low)},
            {"accumulator_high", column(all, &ChannelAudit::accumulator_high)},
            {"headroom_bits", column(all, &ChannelAudit::headroom_bits)},
            {"pairs_can_saturate", column(all, &ChannelAudit::pairs_can_saturate)}};
  if (!product.bias) return json;
  json["bias_headroom_bits"] = column(all, &ChannelAudit::bias_headroom_bits);
  json["folded_shift"] = column(all, [](const ChannelAudit& each) { return each.folded.shift; });
  json["folded_ulp"] =
      column(all, [](const ChannelAudit& each) { return or_null(each.folded.bound_ulp); });
  if (!product.bias->passed_through) return json;
  json["scale_ratio"] = column(all, [](const ChannelAudit& each) { return *each.scale_ratio; });
  json["zero_point"] = column(all, &ChannelAudit::zero_point);
  json["clipped_ulp"] = column(all, &ChannelAudit::clipped_ulp);
  json["passed_through_shift"] =
      column(all, [](const ChannelAudit& each) { return each.passed_through->shift; });
  json["passed_through_ulp"] =
      column(all, [](const ChannelAudit& each) { return or_null(each.passed_through->bound_ulp); });
  return json;
}

Json json_of(const BiasAudit& bias) {
  return {{"name", bias.name},
          {"form", bias.form},
          {"judged_as", bias.is_passed_through ? "passed_through" : "folded"},
          {"passed_through", bias.passed_through ? json_of(*bias.passed_through) : Json()},
          {"folded", json_of(bias.folded)},
          {"clipped_channels", bias.clipped_channels},
          {"shared_with", bias.shared_with}};
}

Json json_of(const ProductAudit& product) {
  return {{"node", product.node},
          {"ulp", "output"},
          {"accumulator_bits", product.accumulator_bits},
          {"accumulator_low", product.accumulator_low},
          {"accumulator_high", product.accumulator_high},
          {"headroom_bits", product.headroom_bits},
          {"pairs_can_saturate", product.pairs_can_saturate},
          {"bias", product.bias ? json_of(*product.bias) : Json()},
          {"channels", channels_of(product)}};
}

Json json_of(const LayerAudit& layer) {
  Json json = identity_of(layer.region);
  json["verdict"] = name_of(layer.region.verdict);
  if (layer.region.bound_ulp) {
    json["bound_ulp"] = *layer.region.bound_ulp;
  } else {
    json["reason"] = layer.region.reason;
  }
  if (layer.product) json["product"] = json_of(*layer.product);
  return json;
}

Json json_of(const AuditFix& fix) {
  Json json{{"path", fix.path},
            {"verdict", name_of(fix.verdict)},
            {"changes", Json::array()},
            {"not_fixed", Json::array()}};
  for (const AuditFix::Change& change : fix.changes) {
    json["changes"].push_back({{"node", change.node},
                               {"output", change.output},
                               {"action", change.action},
                               {"moves_ulp", or_null(change.moves_ulp)},
                               {"moves_sum", change.moves_sum}});
  }
  for (const auto& [node, reason] : fix.not_fixed)
    json["not_fixed"].push_back({{"node", node}, {"reason", reason}});
  return json;
}

}  // namespace

Json json_of_findings(const std::vector<AuditFinding>& findings) {
  Json list = Json::array();
  for (const AuditFinding& finding : findings) {
    const AuditWitness& witness = finding.witness;
    list.push_back({{"kind", name_of(finding.kind)},
                    {"node", finding.node},
                    {"channel", or_null(finding.channel)},
                    {"cost_ulp", finding.cost_ulp},
                    {"problem", finding.problem},
                    {"cost", finding.cost},
                    {"remedy", finding.remedy},
                    {"witness",
                     {{"element", witness.element},
                      {"expected", witness.expected},
                      {"actual", witness.actual},
                      {"accumulator", or_null(witness.accumulator)},
                      {"case", witness.path.empty() ? Json() : Json(witness.path)}}}});
  }
  return list;
}

std::string to_json(const Audit& audit) {
  Json json = document("audit", audit.verdict);
  json["model"] = audit.model;
  json["scope"] = json_of_scope(audit.scope);
  json["arithmetic"] = audit.arithmetic.empty() ? Json() : Json(audit.arithmetic);
  json["max_ulp"] = audit.max_ulp;
  json["findings"] = json_of_findings(audit.findings);
  for (size_t i = 0; i < audit.findings.size(); ++i)
    json["findings"][i]["region"] = audit.findings[i].layer;
  if (audit.fix) json["fix"] = json_of(*audit.fix);
  json["regions"] = Json::array();
  for (const LayerAudit& layer : audit.layers) json["regions"].push_back(json_of(layer));
  return written(json);
}

std::string to_json(const Vectors& vectors) {
  Json json = document("vectors");
  json.update({{"model", vectors.model},
               {"arithmetic", vectors.arithmetic},
               {"case", vectors.path},
               {"sizes", vectors.sizes},
               {"data_sets", vectors.data_sets},
               {"regions", Json::array()}});
  for (const LayerVectors& layer : vectors.layers) {
    Json& region = json["regions"].emplace_back(identity_of(layer.region));
    region["reason"] = layer.region.lowered ? "only audit proves a bound" : layer.region.reason;
    region.update({{"case", layer.path},
                   {"data_sets", layer.data_sets},
                   {"ties", layer.ties},
                   {"saturated", layer.saturated},
                   {"not_as_exact", layer.not_as_exact}});
  }
  return written(json);
}

}  // namespace exactq::reports
