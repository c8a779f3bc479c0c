#include "prover/arithmetic/target_product.hpp"

#include <cmath>

namespace exactq::prover {
namespace {

using Ratio = Arithmetic::Ratio;

// Whether the bias is an int32 whose scale is the accumulator's, but for two roundings to float32.
bool is_on_the_grid(const Product& product, int64_t channel) {
  const Bias::Element& bias = product.bias_at(channel);
  return product.bias->type == DataType::Int32 && bias.zero_point == 0 &&
         std::fabs(bias.scale / product.rough_step(channel) - 1) <= 0x1p-23;
}

int64_t integer_bias(const Product& product, const Arithmetic& arithmetic, int64_t channel) {
  using Rule = Arithmetic::Bias;
  if (!product.bias || arithmetic.bias == Rule::Exact) return 0;
  const bool passes = arithmetic.bias == Rule::PassedThrough
                          ? product.bias->has_codes()
                          : arithmetic.bias == Rule::Converted && is_on_the_grid(product, channel);
  const Range range = range_of_bits(arithmetic.bias_bits);
  return std::clamp(
      passes ? product.bias_at(channel).code : product.channels[channel].offset.nearest, range.low,
      range.high);
}

Arithmetic as_applied(const Site& site, const Product& product, Arithmetic arithmetic) {
  if (bit_width(product.data.type) > 8) {
    known_if(arithmetic.wide_codes != Arithmetic::WideCodes::Unspecified,
             "the target's product of 16-bit codes is not known");
    if (arithmetic.wide_codes == Arithmetic::WideCodes::ShortMultiplier) {
      arithmetic.multiplier_bits = Arithmetic::kShortMultiplier;
      arithmetic.rounding = Rounding::TiesUp;
      arithmetic.accumulator_bits = arithmetic.bias_bits = 48;
    }
  }
  if (arithmetic.ratio == Ratio::Tflite) {
    const bool is_per_channel =
        !product.weights.is_per_tensor() ||
        (product.contraction.is_convolution() && is_signed(product.data.type));
    arithmetic.ratio = is_per_channel ? Ratio::Float64 : Ratio::RoundedProduct;
  }
  if (gives_the_accumulator(site)) arithmetic.ratio = Ratio::Exact;
  if (product.adds_bias_in_float) arithmetic.bias = Arithmetic::Bias::Exact;
  known_if(arithmetic.ratio == Ratio::Exact || product.tail,
           "no known per-tensor Q follows its product, so the target's arithmetic is not known");
  known_if(arithmetic.ratio == Ratio::Exact || !product.adds_bias_in_float,
           "its bias is added in float, so the target's arithmetic is not known");
  known_if(
      product.is_whole() || (arithmetic.ratio == Ratio::Exact && !arithmetic.saturates_pairs),
      "no Q follows the average or Clip before its product, so the target's codes are not known");
  return arithmetic;
}

}  // namespace

Staircase exact_staircase(const Product& product, int64_t channel, int64_t stride) {
  const Rational ratio = product.step(channel) / product.tail->scale;
  return {ratio * stride, ratio * product.channels[channel].offset.exact, product.tail->clamp};
}

TargetProduct::TargetProduct(const Site& site, const Product& product, Arithmetic arithmetic)
    : product_(product), arithmetic_(as_applied(site, product, std::move(arithmetic))) {
  for (int64_t channel = 0; channel < std::ssize(product.channels); ++channel) {
    biases_.push_back(integer_bias(product, arithmetic_, channel));
    if (arithmetic_.ratio == Ratio::Exact) continue;
    rescalers_.emplace_back(arithmetic_,
                            Scales{product.data.scales[0], product.tail->scale,
                                   product.channels[channel].weight_scale, product.alpha});
  }
}

double TargetProduct::bias_error(int64_t channel) const {
  if (arithmetic_.bias == Arithmetic::Bias::Exact) return 0;
  const Product::Offset& offset = product_.channels[channel].offset;
  return std::fabs(static_cast<double>(offset.nearest - biases_[channel]) + offset.rest);
}

Rational TargetProduct::unfolded_offset(int64_t channel) const {
  return arithmetic_.bias == Arithmetic::Bias::Exact ? product_.channels[channel].offset.exact : 0;
}

int64_t TargetProduct::rescaled(int64_t channel, int64_t sum) const {
  const Range clamp = product_.tail->clamp;
  return std::clamp(rescalers_[channel](accumulator(channel, sum)), clamp.low, clamp.high);
}

std::function<int64_t(int64_t)> TargetProduct::code_function(int64_t channel) const {
  if (!rescalers_.empty()) return [this, channel](int64_t sum) { return rescaled(channel, sum); };
  const Rational ratio = product_.step(channel) / product_.tail->scale;
  const Staircase staircase(ratio, ratio * unfolded_offset(channel), product_.tail->clamp);
  return [this, channel, staircase](int64_t sum) { return staircase(accumulator(channel, sum)); };
}

void TargetProduct::substitute(Tensor sums, Excerpt& excerpt) const {
  const Contraction& contraction = product_.contraction;
  const std::span<int64_t> elements = sums.elements<int64_t>();
  for (int64_t channel = 0; channel < contraction.channels(); ++channel) {
    for (int64_t row = 0; row < contraction.rows(); ++row) {
      int64_t& element = elements[contraction.output_index(channel, row)];
      element = rescalers_.empty() ? accumulator(channel, element) : rescaled(channel, element);
    }
  }
  if (!rescalers_.empty()) {
    return excerpt.replace(product_.sum, std::move(sums),
                           {{Array<Rational>(product_.tail->scale)}, {}});
  }
  Shape shape(sums.shape().size(), 1);
  shape[product_.sum_axis] = sums.shape()[product_.sum_axis];
  std::vector<Rational> steps;
  std::vector<Rational> offsets;
  for (int64_t channel = 0; channel < element_count(shape); ++channel) {
    steps.push_back(product_.step(channel));
    offsets.emplace_back(steps.back() * unfolded_offset(channel));
  }
  excerpt.replace(product_.sum, std::move(sums),
                  {{{shape, std::move(steps)}}, {shape, std::move(offsets)}});
}

void TargetProduct::substitute(int64_t channel, int64_t sum, Excerpt& excerpt) const {
  const bool is_rescaled = !rescalers_.empty();
  const Rational scale = is_rescaled ? Rational(product_.tail->scale) : product_.step(channel);
  const int64_t integer = is_rescaled ? rescaled(channel, sum) : accumulator(channel, sum);
  excerpt.replace(product_.sum, Tensor::of_integers(DataType::Int64, {}, {integer}),
                  {{Array<Rational>(scale)}, Array<Rational>(scale * unfolded_offset(channel))});
}

}  // namespace exactq::prover
