#include "prover/audit/stimulus.hpp"

#include <cmath>

#include "prover/audit/aiming.hpp"

namespace exactq::prover {
namespace {

constexpr int kElementsTried = 128;
constexpr int64_t kStepsSearched = 256;
constexpr size_t kSumsTried = 16;

// `solve` is told the channel and how many elements were solved so far.
int aim_at_elements(const Site& site, const Product& product, std::mt19937_64& random,
                    Tensors& tensors, const std::function<bool(Aim&, int64_t, int)>& solve) {
  std::vector<bool> is_taken(element_count(product.data.shape));
  int solved = 0;
  for (int attempt = 0; attempt < kElementsTried; ++attempt) {
    const auto channel = static_cast<int64_t>(random() % product.channels.size());
    const int64_t row = attempt == 0 ? product.contraction.fullest_rows().front()
                                     : static_cast<int64_t>(random() % product.contraction.rows());
    Aim aim(site, product, tensors, channel, row);
    std::vector<int64_t> sources = aim.sources();
    std::erase(sources, Contraction::kPad);
    if (std::ranges::any_of(sources, [&](int64_t source) { return bool{is_taken[source]}; }) ||
        !solve(aim, channel, solved))
      continue;
    for (const int64_t source : sources) is_taken[source] = true;
    ++solved;
  }
  return solved;
}

// A random stretch of the range in which the exact code changes at most kStepsSearched times.
Range stretch_of(const Comparison& comparison, std::mt19937_64& random) {
  Range range = comparison.range;
  const auto steps_in = [&](Range part) {
    return std::abs(comparison.exact(part.high) - comparison.exact(part.low));
  };
  while (steps_in(range) > kStepsSearched && range.high - range.low > 1) {
    const int64_t middle = range.low + (range.high - range.low) / 2;
    const bool is_lower =
        static_cast<int64_t>(random() % steps_in(range)) < steps_in({range.low, middle});
    (is_lower ? range.high : range.low) = middle;
  }
  return range;
}

// The sums beside a change of the exact code, over their stride; the most telling first.
std::vector<int64_t> telling_sums(Comparison comparison, std::mt19937_64& random) {
  const bool prefers_errors = random() % 2 == 0;
  comparison.range = stretch_of(comparison, random);
  std::vector<std::tuple<bool, double, uint64_t, int64_t>> ranked;
  for (const int64_t t : comparison.suspects(-1)) {
    if (comparison.exact(t - 1) == comparison.exact(t + 1)) continue;
    ranked.emplace_back(prefers_errors && comparison.distance_at(t) == 0,
                        comparison.exact.distance_to_tie(t), random(), t);
  }
  std::ranges::sort(ranked);
  std::vector<int64_t> points;
  for (size_t i = 0; i < std::min(ranked.size(), kSumsTried); ++i)
    points.push_back(std::get<3>(ranked[i]));
  return points;
}

}  // namespace

int aim_at_ties(const Site& site, const ProductSurvey& survey, const TargetProduct* target,
                std::mt19937_64& random, Tensors& tensors) {
  if (!survey.product.tail || !survey.product.is_whole()) return 0;
  const TargetProduct exact(site, survey.product, {});
  return aim_at_elements(
      site, survey.product, random, tensors, [&](Aim& aim, int64_t channel, int) {
        const Comparison comparison =
            comparison_of(survey, target != nullptr ? *target : exact, channel);
        return std::ranges::any_of(telling_sums(comparison, random), [&](int64_t t) {
          return aim.at(t * survey.reaches[channel].stride);
        });
      });
}

int aim_at_saturation(const Site& site, const ProductSurvey& survey, int done,
                      std::mt19937_64& random, Tensors& tensors) {
  const Product& product = survey.product;
  return aim_at_elements(
      site, product, random, tensors, [&](Aim& aim, int64_t channel, int solved) {
        const int turn = done + solved;
        const bool is_high = turn % 2 == 0;
        double accumulator = is_high ? INFINITY : -INFINITY;
        if (product.tail && turn % 4 >= 2) {
          const int64_t code = is_high ? product.tail->clamp.high + 1 : product.tail->clamp.low - 1;
          accumulator =
              static_cast<double>(code) * product.tail->scale / product.rough_step(channel);
        }
        aim.at(survey.sum_nearest(channel, accumulator));
        return true;
      });
}

}  // namespace exactq::prover
