#include "driver/pairs/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "driver/case_folders.hpp"
#include "driver/describe.hpp"
#include "driver/diagnosis.hpp"

namespace exactq {

void PairSummary::record(const prover::pairing::Pair& pair, PairJudgement judgement) {
  const std::string name = name_of(original_.graph(), pair.original.output);
  const CheckedRegion& judged = judgement.region;
  if (judgement.finding) {
    result_.findings.push_back(*judgement.finding);
    if (judgement.witness) witnesses_[name] = *std::move(judgement.witness);
  }
  if (pair.needs_nudges && judged.verdict == Verdict::Proved) {
    result_.notes.push_back(fmt::format(
        "The bound of {} allows {} ULP at {} before it, which the lowered model does not have.",
        name, pair.allowed, pair.fused.size() == 1 ? "the Q" : "each Q"));
  }
  for (const Region& region : pair.original.regions) {
    if (region.output == pair.original.output) continue;
    CheckedRegion inner{.verdict = judged.verdict == Verdict::Proved ? Verdict::Proved
                                                                     : Verdict::Undecided};
    if (inner.verdict == Verdict::Proved) {
      inner.counterpart = judged.counterpart;
      const bool may_be_off =
          pair.needs_nudges && std::ranges::count(pair.fused, region.output) != 0;
      inner.bound_ulp = may_be_off ? pair.allowed : *judged.bound_ulp;
    } else {
      inner.reason = fmt::format("it has no counterpart, and is judged as a part of {}", name);
    }
    keep_gravest(region.output, inner);
  }
  keep_gravest(pair.original.output, judged);
}

void PairSummary::keep_gravest(ValueId output, const CheckedRegion& judged) {
  const auto gravity = [](const CheckedRegion& each) {
    return std::tuple(each.verdict == Verdict::Refuted, each.verdict == Verdict::Undecided,
                      each.local.has_value(), each.bound_ulp);
  };
  CheckedRegion& kept = judged_.try_emplace(output, judged).first->second;
  if (gravity(judged) > gravity(kept)) kept = judged;
}

void PairSummary::save_witnesses(const std::filesystem::path& first_folder) {
  int saved = 0;
  for (Finding& finding : result_.findings) {
    if (finding.kind != Finding::WrongValue) continue;
    const std::filesystem::path folder =
        ++saved == 1 ? first_folder
                     : place_for_case(first_folder / fmt::format("finding_{}", saved));
    witnesses_.at(finding.tensor).save(folder);
    finding.witness = folders_[finding.tensor] = folder.string();
  }
}

void PairSummary::list_regions() {
  const Graph& graph = original_.graph();
  for (auto& [output, judged] : judged_) {
    const Region region =
        graph.values[output].producer == kNone ? Region{output} : region_of(graph, output);
    // Plain operators between the regions are listed only if something is wrong with them.
    if (judged.verdict == Verdict::Proved && !is_quantized(graph, region) && judged.bound_ulp == 0)
      continue;
    RegionResult described = describe_region(original_.model, graph, region, {});
    judged.output = described.output;
    judged.nodes = std::move(described.nodes);
    judged.operators = std::move(described.operators);
    judged.witness = folders_[judged.output];
    result_.regions.push_back(std::move(judged));
  }
}

void PairSummary::conclude(const std::filesystem::path& witness_folder) {
  sort_worst_first(result_.findings);
  if (!witness_folder.empty()) save_witnesses(witness_folder);
  const auto is_empty = [&](ValueId id) {
    return element_count(original_.graph().values[id].shape) == 0;
  };
  if (std::ranges::all_of(original_.graph().outputs, is_empty)) {
    for (auto& [output, judged] : judged_) judged = {.reason = "the outputs hold no element"};
  }
  list_regions();

  const auto count = [&](Verdict verdict) {
    return std::ranges::count(result_.regions, verdict, &CheckedRegion::verdict);
  };
  Scope& scope = result_.scope;
  // Plain regions are counted only where there is no other.
  scope.regions = result_.regions.empty() ? std::ssize(judged_) : std::ssize(result_.regions);
  scope.judged = scope.regions - count(Verdict::Undecided);
  const bool holds = scope.judged > 0 && count(Verdict::Undecided) == 0 && result_.findings.empty();
  result_.verdict = count(Verdict::Refuted) > 0 ? Verdict::Refuted
                    : holds                     ? Verdict::Proved
                                                : Verdict::Undecided;
  if (scope.regions == 0) return;
  int64_t widest = 0;
  for (const CheckedRegion& region : result_.regions)
    widest = std::max(widest, region.bound_ulp.value_or(0));
  result_.notes.push_back(
      result_.regions.empty()
          ? "There is no quantized region. The plain operators are proved equal for all inputs."
          : fmt::format("Regions proved for all inputs: {} of {}{}.", count(Verdict::Proved),
                        result_.regions.size(),
                        count(Verdict::Proved) == 0 ? "" : fmt::format(", within {} ULP", widest)));
  if (widest > 0)
    result_.notes.emplace_back(
        "Each bound is for one region on equal inputs. An error can grow in later regions.");
}

}  // namespace exactq
