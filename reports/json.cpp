#include "reports/json.hpp"

#include "reports/json_document.hpp"
#include "reports/words.hpp"

namespace exactq::reports {
namespace {

constexpr int kFormatVersion = 1;

void add_work(Json& json, const OracleShare& work) {
  json["elements"] = work.elements;
  json["oracle_elements"] = work.by_oracle;
  json["oracle_share"] = work.share();
}

Json json_of(const RegionResult& region) {
  Json json = identity_of(region);
  if (region.bound_ulp) {
    json["bound_ulp"] = *region.bound_ulp;
  } else {
    json["reason"] = region.reason.empty() ? "only verify proves a bound" : region.reason;
  }
  if (region.lowered) {
    json["method"] = region.method;
    json["run_time_parameters"] = region.has_run_time_parameters;
    json["table_entries"] = region.table_entries;
  }
  add_work(json, region.work);
  return json;
}

Json json_of(const std::vector<RegionResult>& regions) {
  Json list = Json::array();
  for (const RegionResult& region : regions) list.push_back(json_of(region));
  return list;
}

Json json_of(std::string_view command, const Execution& execution) {
  Json json = document(command);
  json["model"] = execution.model;
  json["engine"] = execution.engine;
  json["sizes"] = execution.sizes;
  add_work(json, execution.work);
  json["regions"] = json_of(execution.regions);
  return json;
}

Json json_of(const SavedFinding& finding) {
  return {{"cause", finding.cause},
          {"detail", finding.detail},
          {"nodes", finding.nodes},
          {"case", finding.path},
          {"replay", finding.replay}};
}

Json json_of(const Reach& reach) {
  return {{"operators", reach.operators},
          {"types", reach.types},
          {"axes", reach.axes},
          {"bias_forms", reach.bias_forms},
          {"methods", reach.methods},
          {"refusals", reach.refusals},
          {"proved_graphs", reach.proved_graphs},
          {"meaningless_graphs", reach.meaningless_graphs},
          {"undecided_graphs", reach.undecided_graphs},
          {"ties", reach.ties},
          {"codes", reach.codes},
          {"saturated_codes", reach.saturated_codes},
          {"outputs", reach.outputs},
          {"constant_outputs", reach.constant_outputs}};
}

}  // namespace

Json document(std::string_view command, std::optional<Verdict> verdict) {
  Json json{{"version", kFormatVersion}, {"command", command}};
  if (verdict) json["verdict"] = name_of(*verdict);
  return json;
}

Json identity_of(const RegionResult& region) {
  return {{"output", region.output},
          {"nodes", region.nodes},
          {"operators", region.operators},
          {"lowered", region.lowered}};
}

Json json_of_scope(const Scope& scope) {
  return {{"regions", scope.regions},
          {"judged", scope.judged},
          {"sizes", scope.sizes},
          {"every_size", scope.sizes.empty() || scope.holds_at_every_size},
          {"run_time_values", scope.run_time_values}};
}

// A name in a model need not be valid UTF-8.
std::string written(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string to_json(const Verification& verification) {
  Json json = document("verify", verification.verdict);
  json["model"] = verification.model;
  json["scope"] = json_of_scope(verification.scope);
  json["notes"] = verification.notes;
  json["isas"] = verification.isas;
  json["ties_solved"] = verification.ties_solved;
  json["table_entries"] = verification.counts.table_entries;
  add_work(json, verification.work);
  json["mismatches"] = Json::array();
  for (const Mismatch& mismatch : verification.mismatches) {
    json["mismatches"].push_back(
        {{"tensor", mismatch.tensor}, {"engine", mismatch.engine}, {"detail", mismatch.detail}});
  }
  json["findings"] = json_of_findings(verification.findings);
  json["regions"] = json_of(verification.regions);
  return written(json);
}

std::string to_json(const Execution& execution) { return written(json_of("run", execution)); }

std::string to_json(const Rewriting& rewriting) {
  Json json = document("rewrite", rewriting.verdict);
  json["model"] = rewriting.model;
  json["output"] = rewriting.output.empty() ? Json() : Json(rewriting.output);
  json["target"] = rewriting.target;
  json["scope"] = json_of_scope(rewriting.scope);
  json["float_nodes"] = rewriting.float_nodes;
  json["fixed_inputs"] = rewriting.fixed_inputs;
  json["bound_scope"] = "per region, never end to end";
  json["regions"] = Json::array();
  for (const ExportedRegion& region : rewriting.regions) {
    json["regions"].emplace_back(json_of(region))["boundary"] = region.is_boundary;
  }
  return written(json);
}

std::string to_json(const Replay& replay) {
  Json json = document("replay", replay.verdict);
  json["engines"] = replay.engines;
  json["bit_for_bit"] = replay.bit_for_bit;
  json["passed"] = replay.passed;
  add_work(json, replay.work);
  Json cases = Json::array();
  Json regions = Json::array();
  for (const CaseResult& each : replay.cases) {
    cases.push_back(
        {{"path", each.path}, {"outcome", name_of(each.outcome)}, {"detail", each.detail}});
    for (const RegionResult& region : each.regions)
      regions.emplace_back(json_of(region))["case"] = each.path;
  }
  json["cases"] = std::move(cases);
  json["regions"] = std::move(regions);
  return written(json);
}

std::string to_json(const Fuzzing& fuzzing) {
  Json json = document("fuzz", fuzzing.verdict());
  json["seed"] = fuzzing.seed;
  json["engines"] = fuzzing.engines;
  json["threads"] = fuzzing.threads;
  json["graphs"] = fuzzing.graphs;
  if (!fuzzing.ranges.empty()) json["ranges"] = fuzzing.ranges;
  json["seconds"] = fuzzing.seconds;
  json["interrupted"] = fuzzing.interrupted;
  json["mean_nodes"] = fuzzing.per_graph(fuzzing.reach.nodes);
  json["mean_elements"] = fuzzing.per_graph(fuzzing.reach.elements);
  json["findings"] = Json::array();
  for (const Fuzzing::Group& group : fuzzing.findings) {
    json["findings"]
        .emplace_back(json_of(group.finding))
        .update({{"graph", group.graph}, {"count", group.count}, {"known", group.is_known}});
  }
  json["reached"] = json_of(fuzzing.reach);
  return written(json);
}

std::string to_json(const Shrinking& shrinking) {
  Json json = document("shrink", shrinking.verdict());
  json["source"] = shrinking.source;
  json["nodes_before"] = shrinking.nodes_before;
  json["findings"] = Json::array();
  if (shrinking.finding) json["findings"].push_back(json_of(*shrinking.finding));
  return written(json);
}

std::string to_json(const Timing& timing) {
  Json json = json_of("bench", timing.execution);
  json["threads"] = timing.threads;
  json["runs"] = timing.runs;
  json["median_ms"] = timing.median_ms;
  json["min_ms"] = timing.min_ms;
  json["p90_ms"] = timing.p90_ms;
  json["first_run_ms"] = timing.first_run_ms;
  return written(json);
}

std::string to_json(const std::vector<SupportedOperator>& operators) {
  Json json = document("operators");
  for (const auto& [domain, op_type, first, last] : operators) {
    json["operators"].push_back(
        {{"domain", domain}, {"op_type", op_type}, {"first_opset", first}, {"last_opset", last}});
  }
  return written(json);
}

}  // namespace exactq::reports
