#include "driver/judging/verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "driver/describe.hpp"
#include "driver/diagnosis.hpp"

namespace exactq::judging {

CheckedRegion describe_piece(const Model& piece) {
  CheckedRegion region{.output = piece.outputs[0].name};
  for (const ModelNode& node : piece.nodes) {
    if (node.op_type == "Constant") continue;
    region.nodes.push_back(node.name.empty() ? node.outputs.front() : node.name);
    region.operators.push_back(node.op_type);
  }
  drop_conversions(region.operators);
  return region;
}

void blame(CheckedRegion& region, const Finding& finding) {
  region.verdict = finding.kind == Finding::Ambiguity ? Verdict::Undecided : Verdict::Refuted;
  region.reason = finding.detail;
  region.cause = finding.cause;
  region.witness = finding.witness;
}

std::string note_on_excused(int64_t count, int64_t max_ulp) {
  return fmt::format("Elements more than {} ULP off, but within the forward error bound: {}.",
                     max_ulp, count);
}

void conclude(Check& check) {
  sort_worst_first(check.findings);
  const bool is_open =
      !check.findings.empty() ||
      std::ranges::count(check.regions, Verdict::Undecided, &CheckedRegion::verdict) > 0;
  const bool is_refuted = !check.findings.empty() && check.findings[0].kind != Finding::Ambiguity;
  check.verdict = is_refuted ? Verdict::Refuted : is_open ? Verdict::Undecided : Verdict::Tested;
}

}  // namespace exactq::judging
