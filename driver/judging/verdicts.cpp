#include "driver/judging/verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "driver/describe.hpp"
#include "driver/diagnosis.hpp"
#include "driver/judging/trial.hpp"

namespace exactq::judging {
namespace {

std::string note_on_drift(const std::string& name, const Tensor& exact, const Tensor& actual) {
  const ObservedError error = observed_error(exact, actual);
  std::string text =
      fmt::format("Drift of the whole model at {}: {} of {} elements differ ({:.3g}%)", name,
                  error.differing, error.elements, 100 * error.share());
  if (error.differing == 0) return text + '.';
  if (is_integer(exact.type())) text += fmt::format(", by up to {} ULP", error.max_ulp);
  if (const double share = relative_error(exact, actual); std::isfinite(share))
    text +=
        fmt::format("; the root mean square of the error is {:.3g}% of the values'", 100 * share);
  return text + '.';
}

}  // namespace

double relative_error(const Tensor& exact, const Tensor& actual) {
  double squares = 0;
  for (int64_t i = 0; i < exact.size(); ++i) {
    const double error = actual.real_at(i) - exact.real_at(i);
    if (std::isfinite(error)) squares += error * error / static_cast<double>(exact.size());
  }
  return squares == 0 ? 0 : std::sqrt(squares) / root_mean_square(exact);
}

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
  return fmt::format("Elements more than {} ULP off, but within the typical error of floats: {}.",
                     max_ulp, count);
}

std::vector<std::string> notes_on_drift(const Model& model, const std::vector<Tensor>& exact,
                                        const std::vector<Tensor>& actual) {
  constexpr size_t kMostListed = 4;  // A decoder has dozens of outputs.
  std::multimap<double, size_t, std::greater<>> worst_first;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] && error_between(exact[i], actual[i]))
      worst_first.emplace(std::fmin(relative_error(exact[i], actual[i]), INFINITY), i);
  }
  std::vector<std::string> notes;
  for (const auto& [share, i] : worst_first) {
    if (notes.size() < kMostListed || i == 0)
      notes.push_back(note_on_drift(model.outputs[i].name, exact[i], actual[i]));
  }
  if (worst_first.size() > notes.size())
    notes.push_back(
        fmt::format("Other outputs, which drift no more: {}.", worst_first.size() - notes.size()));
  return notes;
}

void discount_empty_tensors(Check& check) {
  const auto has_elements = [](const CheckedRegion& region) {
    return region.verdict == Verdict::Refuted || (region.local && region.local->elements > 0);
  };
  if (std::ranges::any_of(check.regions, has_elements)) return;
  check.scope.judged = 0;
  for (CheckedRegion& region : check.regions) {
    if (region.verdict != Verdict::Tested) continue;
    region.verdict = Verdict::Undecided;
    region.reason = "it holds no element";
  }
}

void conclude(Check& check) {
  sort_worst_first(check.findings);
  const bool is_open =
      check.scope.judged == 0 || !check.findings.empty() ||
      std::ranges::count(check.regions, Verdict::Undecided, &CheckedRegion::verdict) > 0;
  const bool is_refuted = !check.findings.empty() && check.findings[0].kind != Finding::Ambiguity;
  check.verdict = is_refuted ? Verdict::Refuted : is_open ? Verdict::Undecided : Verdict::Tested;
}

}  // namespace exactq::judging
