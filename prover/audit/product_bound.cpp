#include "prover/audit/product_bound.hpp"

#include <cmath>

#include "prover/audit/gain.hpp"

namespace exactq::prover {
namespace {

// How many steps of a layer are compared where the formula's bound would do.
constexpr int64_t kSpareSteps = 4096;

// The sums for which neither the accumulator nor the rescaling wraps.
Range safe_sums(const TargetProduct& target, int64_t channel) {
  const Rescaler* rescaler = target.rescaler(channel);
  Range range = range_of_bits(target.arithmetic().accumulator_bits);
  if (rescaler != nullptr) {
    range = {std::max(range.low, rescaler->safe_range().low),
             std::min(range.high, rescaler->safe_range().high)};
  }
  return {range.low - target.bias(channel), range.high - target.bias(channel)};
}

int64_t pair_loss_of(const ProductSurvey& survey, const TargetProduct& target, int64_t channel) {
  return target.arithmetic().saturates_pairs ? survey.reaches[channel].pair_loss : 0;
}

ChannelBound bound_by_formula(const ProductSurvey& survey, const TargetProduct& target,
                              int64_t channel) {
  const std::optional<Tail>& tail = survey.product.tail;
  const Rescaler* rescaler = target.rescaler(channel);
  const int64_t loss = pair_loss_of(survey, target, channel);
  const double steps = target.bias_error(channel) + static_cast<double>(loss);
  ChannelBound bound{steps * survey.ulp_per_step(channel)};

  const Range sums = survey.reaches[channel].sums;
  if (!safe_sums(target, channel).contains({sums.low - loss, sums.high + loss})) {
    if (tail) bound.bound_ulp = tail->width();
  } else if (rescaler != nullptr) {
    const auto magnitude =
        static_cast<double>(accumulators_of(survey, target, channel).magnitude() + loss);
    bound.bound_ulp = bound_for_error(bound.shift + rescaler->error_up_to(magnitude));
  } else if (steps == 0) {
    bound.bound_ulp = 0;
  } else if (survey.gain) {
    bound.bound_ulp = bound_for_error(bound.shift + 0.5);
  }
  if (tail) bound.bound_ulp = std::min(bound.bound_ulp.value_or(INT64_MAX), tail->width());
  return bound;
}

int64_t floor_divided(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// Three times that of the exact sum leaves room for narrower weights and a coarser bias.
double magnitude_of(const Product& product, const std::vector<Reach>& reaches, Taps taps) {
  // At other sizes, the sum of two activations may be longer.
  if (taps == Taps::All && !product.weights.constant) return INFINITY;
  double most = 0;
  for (int64_t channel = 0; channel < std::ssize(reaches); ++channel) {
    const int64_t code = product.bias ? std::abs(product.bias_at(channel).code) : 0;
    const int64_t whole = reaches[channel].sums.magnitude() + reaches[channel].pair_loss + code + 1;
    const double steps =
        static_cast<double>(whole) + std::fabs(product.channels[channel].offset.rough());
    most = std::max(most, 3 * steps * std::fabs(product.rough_step(channel)));
  }
  return most;
}

}  // namespace

ProductSurvey::ProductSurvey(const Site& site, NodeId node, Taps taps)
    : product(product_at(site, node)),
      reaches(reach_of(product, taps)),
      magnitude(magnitude_of(product, reaches, taps)),
      gain(gain_from(site, product.sum, magnitude)),
      steps_per_unit(prover::steps_per_unit(site)),
      float_precision(format_of(site.value(product.sum).type).precision) {}

double ProductSurvey::ulp_per_step(int64_t channel) const {
  if (steps_per_unit)
    return gain.value_or(*steps_per_unit) * std::fabs(product.rough_step(channel));
  // A float that holds the bias cannot show less than its own last place.
  return 1 / std::max(1.0, std::ldexp(std::fabs(product.channels[channel].offset.rough()),
                                      1 - float_precision));
}

int64_t ProductSurvey::sum_nearest(int64_t channel, double accumulator) const {
  const Range sums = reaches[channel].sums;
  return std::llround(std::clamp(accumulator - product.channels[channel].offset.rough(),
                                 static_cast<double>(sums.low), static_cast<double>(sums.high)));
}

Range accumulators_of(const ProductSurvey& survey, const TargetProduct& target, int64_t channel) {
  const Range sums = survey.reaches[channel].sums;
  return {sums.low + target.bias(channel), sums.high + target.bias(channel)};
}

Comparison comparison_of(const ProductSurvey& survey, const TargetProduct& target,
                         int64_t channel) {
  const int64_t stride = survey.reaches[channel].stride;
  const auto over_stride = [&](Range range) {
    return Range{-floor_divided(-range.low, stride), floor_divided(range.high, stride)};
  };
  return {exact_staircase(survey.product, channel, stride),
          [stride, code = target.code_function(channel)](int64_t t) { return code(t * stride); },
          over_stride(survey.reaches[channel].sums), over_stride(safe_sums(target, channel))};
}

std::vector<ChannelBound> bounds_of(const ProductSurvey& survey, const TargetProduct& target,
                                    int64_t allowed) {
  std::vector<ChannelBound> bounds;
  int64_t spare_steps = kSpareSteps;
  for (int64_t channel = 0; channel < std::ssize(survey.reaches); ++channel) {
    std::optional<int64_t>& bound =
        bounds.emplace_back(bound_by_formula(survey, target, channel)).bound_ulp;
    if (!survey.product.tail || !survey.product.is_whole() || bound == 0 ||
        pair_loss_of(survey, target, channel) != 0)
      continue;
    spare_steps -= survey.product.tail->width() + 1;
    if (bound > allowed || spare_steps >= 0)
      bound = comparison_of(survey, target, channel).largest_distance(*bound);
  }
  return bounds;
}

std::optional<int64_t> worst_of(const std::vector<ChannelBound>& bounds) {
  int64_t worst = 0;
  for (const ChannelBound& bound : bounds) {
    if (!bound.bound_ulp) return std::nullopt;
    worst = std::max(worst, *bound.bound_ulp);
  }
  return worst;
}

}  // namespace exactq::prover
