#include "prover/audit/reach.hpp"

#include <numeric>

#include "prover/arithmetic/sums.hpp"

namespace exactq::prover {
namespace {

constexpr int32_t kLargestByte = 255;

struct Pattern {
  int64_t row;
  std::vector<int32_t> is_live;  // For each term: 0 for a pad, else 1.
};

std::vector<Pattern> patterns_of(const Contraction& contraction, Taps taps) {
  std::vector<Pattern> patterns;
  std::vector<int64_t> indices;
  for (const int64_t row : contraction.fullest_rows()) {
    contraction.data_indices(0, row, indices);
    Pattern& pattern = patterns.emplace_back(Pattern{row});
    for (const int64_t index : indices)
      pattern.is_live.push_back(index == Contraction::kPad && taps != Taps::All ? 0 : 1);
  }
  return patterns;
}

void widen(Reach& reach, Range sums, int64_t row) {
  if (sums.low <= reach.sums.low)
    std::tie(reach.sums.low, reach.low_row) = std::pair(sums.low, row);
  if (sums.high >= reach.sums.high)
    std::tie(reach.sums.high, reach.high_row) = std::pair(sums.high, row);
}

// Each term is extreme by itself. The data's range holds 0, so more terms never narrow the sums.
Range sums_with(const std::vector<int32_t>& weights, const Pattern& pattern, Range data) {
  int64_t total = 0;
  int64_t positive = 0;
  for (size_t k = 0; k < weights.size(); ++k) {
    const int32_t weight = weights[k] & -pattern.is_live[k];
    total += weight;
    positive += std::max(weight, 0);
  }
  const int64_t negative = total - positive;
  return {positive * data.low + negative * data.high, positive * data.high + negative * data.low};
}

// A pair saturates only if its two weights have one sign, and most with both data at their largest.
int64_t pair_loss_with(const std::vector<int32_t>& weights, int32_t zero_point) {
  int64_t above = 0;
  int64_t below = 0;
  for (size_t k = 0; k + 1 < weights.size(); k += 2) {
    const int32_t excess =
        pair_excess(kLargestByte * (weights[k] + weights[k + 1] + 2 * zero_point));
    above += std::max(excess, 0);
    below -= std::min(excess, 0);
  }
  return std::max(above, below);
}

int64_t common_divisor(const std::vector<int32_t>& weights) {
  int32_t divisor = 0;
  for (size_t k = 0; k < weights.size() && divisor != 1; ++k)
    divisor = std::gcd(divisor, weights[k]);
  return std::max(divisor, 1);
}

Reach reach_of_any_weights(const Product& product, int64_t channel,
                           const std::vector<Pattern>& patterns) {
  const Range data = product.data.centered_range();
  const Range codes = product.weights.range;
  const int64_t low = codes.low - product.channels[channel].weight_zero_point;
  const int64_t high = codes.high - product.channels[channel].weight_zero_point;
  const auto [least, most] =
      std::minmax({low * data.low, low * data.high, high * data.low, high * data.high});
  Reach reach;
  for (const Pattern& pattern : patterns) {
    const int64_t terms = std::ranges::count(pattern.is_live, 1);
    widen(reach, {terms * least, terms * most}, pattern.row);
  }
  if (uses_pair_sums(product))
    reach.pair_loss = product.contraction.depth() / 2 * -pair_excess(kLargestByte * 2 * -128);
  return reach;
}

}  // namespace

std::vector<Reach> reach_of(const Product& product, Taps taps) {
  const std::vector<Pattern> patterns = patterns_of(product.contraction, taps);
  const Tensor& codes = product.weights.constant;
  std::vector<Reach> reaches(product.channels.size());
  WeightReader weights_of(product, codes);
  for (int64_t channel = 0; channel < std::ssize(reaches); ++channel) {
    Reach& reach = reaches[channel];
    if (!codes) {
      reach = reach_of_any_weights(product, channel, patterns);
      continue;
    }
    const std::vector<int32_t>& weights = weights_of(channel);
    for (const Pattern& pattern : patterns)
      widen(reach, sums_with(weights, pattern, product.data.centered_range()), pattern.row);
    if (product.is_whole()) reach.stride = common_divisor(weights);
    if (uses_pair_sums(product))
      reach.pair_loss = pair_loss_with(
          weights, static_cast<int32_t>(product.channels[channel].weight_zero_point));
  }
  return reaches;
}

}  // namespace exactq::prover
