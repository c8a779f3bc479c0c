#include "prover/audit/stimulus.hpp"

#include <cmath>

#include "prover/audit/aiming.hpp"

namespace exactq::prover {
namespace {

constexpr int kElementsTried = 128;
constexpr size_t kSumsTried = 16;

// `solve` is told the channel and how many elements were solved so far.
int aim_at_elements(const Site& site, const Product& product, std::mt19937_64& random,
                    Tensors& tensors, const std::function<bool(Aim&, int64_t, int)>& solve) {
  std::vector<bool> is_taken(tensors[product.data.codes].size());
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

// The sums beside a change of the exact code, over their stride; the most telling first.
std::vector<int64_t> telling_sums(const Comparison& comparison, bool prefers_errors,
                                  std::mt19937_64& random) {
  std::vector<int64_t> points = comparison.suspects(-1);
  std::erase_if(points,
                [&](int64_t t) { return comparison.exact(t - 1) == comparison.exact(t + 1); });
  std::ranges::shuffle(points, random);
  std::ranges::sort(points, {}, [&](int64_t t) {
    return std::pair(prefers_errors && comparison.distance_at(t) == 0,
                     comparison.exact.distance_to_tie(t));
  });
  points.resize(std::min(points.size(), kSumsTried));
  return points;
}

}  // namespace

int aim_at_ties(const Site& site, const ProductSurvey& survey, const TargetProduct* target,
                std::mt19937_64& random, Tensors& tensors) {
  if (!survey.product.tail) return 0;
  const TargetProduct exact(site, survey.product, {});
  return aim_at_elements(
      site, survey.product, random, tensors, [&](Aim& aim, int64_t channel, int) {
        const Comparison comparison =
            comparison_of(survey, target != nullptr ? *target : exact, channel);
        return std::ranges::any_of(
            telling_sums(comparison, random() % 2 == 0, random),
            [&](int64_t t) { return aim.at(t * survey.reaches[channel].stride); });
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
