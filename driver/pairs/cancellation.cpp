#include "driver/pairs/cancellation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include "graph/ulp.hpp"

namespace exactq {

using prover::Slot;
using prover::pairing::Link;
using prover::pairing::Pair;

bool hold_same_numbers(const Tensor& exact, const Tensor& actual, int64_t max_ulp) {
  const auto sorted = [](const Tensor& tensor) {
    std::vector<int64_t> codes = tensor.integers();
    std::ranges::sort(codes);
    return Tensor::of_integers(tensor.type(), tensor.shape(), codes);
  };
  return is_code(exact.type()) &&
         difference_between(sorted(exact), sorted(actual)).max_ulp <= max_ulp;
}

bool is_saturated(const Tensor& tensor) {
  if (!is_code(tensor.type())) return false;
  const Range ends = range_of(tensor.type());
  return std::ranges::all_of(tensor.integers(),
                             [&](int64_t code) { return code == ends.low || code == ends.high; });
}

bool stays_near(const Tensor& exact, const Tensor& actual) {
  constexpr double kMostShareOfVariance = 1.0 / 64;
  const std::vector<double> values = exact.reals();
  const double mean =
      std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  double variance = 0;
  double error = 0;
  for (int64_t i = 0; i < exact.size(); ++i) {
    variance += std::pow(values[i] - mean, 2);
    error += std::pow(values[i] - actual.real_at(i), 2);
  }
  return error < kMostShareOfVariance * variance;
}

void excuse_what_cancels(const std::vector<Pair>& pairs, const std::vector<ValueId>& outputs,
                         const std::function<bool()>& outputs_never_differ,
                         std::vector<PairJudgement>& judgements) {
  const auto all = std::views::iota(size_t{0}, pairs.size());
  const auto is_far_off = [&](size_t i, const std::optional<ObservedError>& error) {
    return error && error->max_ulp > pairs[i].allowed;
  };
  const auto is_far_on_equal_inputs = [&](size_t i) {
    return is_far_off(i, judgements[i].region.local);
  };
  const auto is_output = [&](size_t i) {
    return std::ranges::count(outputs, pairs[i].original.output) != 0;
  };
  const auto shows_nothing = [&](size_t i) {
    const std::optional<ObservedError>& drift = judgements[i].region.drift;
    return !is_output(i) || (drift && drift->differing == 0);
  };
  std::set<Slot> drifted;
  for (const size_t i : all) {
    if (!is_output(i) && is_far_off(i, judgements[i].region.drift)) drifted.insert(pairs[i].leaf);
  }
  const auto reads = [&](size_t i, const std::set<Slot>& leaves) {
    return std::ranges::any_of(pairs[i].original.inputs,
                               [&](const Link& link) { return leaves.contains(link.leaf); });
  };
  // A label, or a tensor that saturates, may hide a difference without undoing it.
  const auto may_hide = [&](size_t i) {
    return reads(i, drifted) && !drifted.contains(pairs[i].leaf) &&
           (pairs[i].is_discrete || judgements[i].is_saturated);
  };
  const bool can_tell =
      std::ranges::any_of(all, is_far_on_equal_inputs) && std::ranges::none_of(all, may_hide);
  const bool all_cancels =
      can_tell && std::ranges::all_of(all, shows_nothing) && outputs_never_differ();
  // One step scrambles the codes and a later one scrambles them back, up to rounding.
  const bool is_other_layout =
      can_tell &&
      std::ranges::any_of(all,
                          [&](size_t i) {
                            return drifted.contains(pairs[i].leaf) &&
                                   judgements[i].has_same_numbers;
                          }) &&
      std::ranges::any_of(
          all, [&](size_t i) { return reads(i, drifted) && is_far_on_equal_inputs(i); }) &&
      std::ranges::all_of(all, [&](size_t i) { return !is_output(i) || judgements[i].stays_near; });

  std::set<Slot> differing;
  std::set<Slot> cancelled = all_cancels || is_other_layout ? drifted : std::set<Slot>();
  for (const size_t i : all) {
    const CheckedRegion& judged = judgements[i].region;
    if (!judged.local || !judged.drift) continue;
    // A reader that undoes a difference is far off on equal inputs, but not on its own.
    if (is_far_on_equal_inputs(i) && !is_far_off(i, judged.drift)) {
      for (const Link& link : pairs[i].original.inputs) {
        if (differing.contains(link.leaf)) cancelled.insert(link.leaf);
      }
    }
    if (judged.local->differing > 0) differing.insert(pairs[i].leaf);
  }
  for (const size_t i : all) {
    const bool is_beside_one = cancelled.contains(pairs[i].leaf) || reads(i, cancelled);
    const bool shows =
        !is_other_layout && is_output(i) && is_far_off(i, judgements[i].region.drift);
    if (judgements[i].finding && !shows && is_beside_one)
      judgements[i].doubt(
          "its input or output holds other numbers in the lowered model, but later steps are seen "
          "to undo that");
  }
}

}  // namespace exactq
