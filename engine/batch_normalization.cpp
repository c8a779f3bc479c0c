#include "engine/batch_normalization.hpp"

#include <cmath>

#include "engine/general/steps.hpp"
#include "rewriter/plan/estimate.hpp"

namespace exactq::engine {
namespace {

// With parameters below this, nothing overflows, and what underflows does not matter.
constexpr double kModest = 0x1p60;

bool is_modest(double value) { return std::abs(value) < kModest; }

// To within 2^-51 of each value.
std::optional<Array<double>> parameter(const plan::Plan& plan, plan::Slot slot,
                                       const std::vector<general::Operand>& constants) {
  const auto values_of = [&](plan::Slot leaf) {
    Array<double> values(plan.steps[leaf].shape, constants[leaf].codes.reals());
    for (double& value : values.values) value -= static_cast<double>(constants[leaf].zero_point);
    return values;
  };
  const auto approximate = [](const Rational& x) { return abs(x) < kModest ? x.get_d() : NAN; };
  const plan::Step& step = plan.steps[slot];
  const auto* sum = applied<op::Affine>(step);
  std::optional<Array<double>> result;
  if (constants[slot].codes) {
    result = values_of(slot);
  } else if (sum != nullptr && sum->scales.empty()) {
    result = map_arrays<double>(approximate, sum->offset);
  } else if (sum != nullptr && sum->scales.size() == 1 && constants[step.operands[0]].codes &&
             sum->offset == Array<Rational>()) {
    result = map_arrays<double>(std::multiplies(), map_arrays<double>(approximate, sum->scales[0]),
                                values_of(step.operands[0]));
  }
  if (result && !std::ranges::all_of(result->values, is_modest)) result.reset();
  return result;
}

bool is_clear_of_ties(double scale, double offset, double doubt, Range codes) {
  double farthest = 0;
  for (int64_t code = codes.low; code <= codes.high; ++code) {
    const double value = scale * static_cast<double>(code) + offset;
    farthest = std::max(farthest, std::abs(value - (value + 0x1.8p52 - 0x1.8p52)));
  }
  return farthest + doubt < 0.5;
}

}  // namespace

std::optional<NormalizingLines> NormalizingLines::of(
    const plan::Plan& plan, const std::vector<general::Operand>& constants) {
  const plan::Step& last = plan.steps.back();
  const auto* decide = std::get_if<plan::Decide>(&last.action);
  if (decide == nullptr || is_float(last.type) || bit_width(last.type) > 16 ||
      !decide->scale.is_scalar() || !decide->zero_point.is_scalar()) {
    return std::nullopt;
  }
  const plan::Step* step = &plan.steps[last.operands[0]];
  const bool has_relu = applies<op::Unary>(*step, op::Unary::Relu);
  if (has_relu) step = &plan.steps[step->operands[0]];
  const auto* normalize = applied<op::BatchNormalize>(*step);
  if (normalize == nullptr) return std::nullopt;

  const plan::Step& real = plan.steps[step->operands[0]];
  const std::optional<double> input_scale = only_scale_of(real);
  if (!input_scale || applied<op::Affine>(real)->offset.values[0] != 0) return std::nullopt;
  const plan::Step& input = plan.steps[real.operands[0]];
  const auto of_operand = [&](int i) { return parameter(plan, step->operands[i], constants); };
  const auto gains = of_operand(1), biases = of_operand(2), means = of_operand(3),
             variances = of_operand(4);
  const double output_scale = decide->scale.values[0];
  if (input.domain != plan::Domain::Integer || input.range.high - input.range.low > UINT8_MAX ||
      input.shape != last.shape || !gains || !biases || !means || !variances ||
      !is_modest(*input_scale) || !(output_scale > 1 / kModest) || !is_modest(output_scale) ||
      !(normalize->epsilon > 1 / kModest) || !is_modest(normalize->epsilon)) {
    return std::nullopt;
  }

  const int64_t zero_point = decide->zero_point.values[0];
  Range clamp = range_of(last.type);
  if (!clamp.contains({zero_point, zero_point})) return std::nullopt;
  if (has_relu) clamp.low = zero_point;
  bool all_clear = true;
  const auto line = [&](double gain, double bias, double mean, double variance) {
    const double factor = gain / std::sqrt(variance + normalize->epsilon) / output_scale;
    const double scale = *input_scale * factor;
    const double offset = bias / output_scale - mean * factor;
    // Nothing cancels before the last sums, and no part has as many as 32 errors of 2^-53.
    const double parts = std::abs(scale) * static_cast<double>(input.range.magnitude()) +
                         std::abs(mean * factor) + std::abs(bias / output_scale);
    all_clear = all_clear && variance >= 0 &&
                is_clear_of_ties(scale, offset, (parts + 1) * 0x1p-47, input.range);
    if (!all_clear) return plan::Requantize::Channel{};
    return plan::Requantize::Channel{{Rational(scale)}, Rational(offset), zero_point, clamp};
  };
  auto requantize = std::make_shared<plan::Requantize>(plan::Requantize{
      map_arrays<plan::Requantize::Channel>(line, *gains, *biases, *means, *variances)});
  if (!all_clear) return std::nullopt;
  plan::fill_estimates(*requantize, {input.range});
  return NormalizingLines{real.operands[0], std::make_unique<Requantizer>(
                                                std::move(requantize), std::vector{input.range},
                                                last.shape, range_of(last.type))};
}

}  // namespace exactq::engine
