#include "fuzz/generators/bias.hpp"

#include "fuzz/generators/operands.hpp"
#include "fuzz/generators/parameters.hpp"
#include "fuzz/generators/values.hpp"

namespace exactq::fuzz {
namespace {

constexpr Range kInt32Range{INT32_MIN, INT32_MAX};

Extent bias_extent(const Product& product) {
  return Extent::around(0, product.extent.radius() / 2);
}

// x_scale * w_scale * ratio, rounded as an exporter would.
Tensor accumulator_scale(const Draft& draft, const Product& product, int64_t channels,
                         double ratio) {
  const Quantization& weights = *product.weights.quantization;
  const bool per_channel =
      weights.axis == product.channel_axis && weights.scale.shape() == Shape{channels};
  Tensor scale(draft.habits.float_type, per_channel ? Shape{channels} : Shape{});
  for (int64_t i = 0; i < scale.size(); ++i) {
    const double exact = product.x.quantization->scale.real_at(0) * weights.scale.real_at(i);
    scale.set_real(i, near_scale(exact * ratio, scale.type()));
  }
  return scale;
}

Tensor bias_codes(Choices& choose, const Tensor& scale, Extent extent, int64_t channels) {
  Random random = choose.stream();
  Tensor codes(DataType::Int32, {channels});
  for (int64_t i = 0; i < channels; ++i) {
    const double steps = random.real(extent.low, extent.high) / scale.real_at(i % scale.size());
    codes.set_real(i, std::clamp<double>(std::round(steps), kInt32Range.low, kInt32Range.high));
  }
  return codes;
}

void push_to_limit(Choices& choose, Tensor& codes) {
  const int64_t slack = choose.below(1 << 16);
  const int64_t value = choose.one_in(2) ? kInt32Range.low + slack : kInt32Range.high - slack;
  codes.set_integer(choose.below(codes.size()), value);
}

struct Int32Form {
  std::string_view name;
  double ratio = 1;  // Of the bias's scale to the accumulator's.
  enum Twist : uint8_t { None, ZeroPoint, NearLimit, Truncated } twist = None;
};

Int32Form choose_int32_form(Draft& draft) {
  const double last_place = std::ldexp(1.5, -format_of(draft.habits.float_type).precision);
  return draft.choose.weighted<Int32Form>({
      {6, {"int32 on the product's scale"}},
      {1, {"int32, one ULP off that scale", 1 + last_place}},
      {1, {"int32, 0.9% off that scale", 1.009}},
      {1, {"int32 on half that scale", 0.5}},
      {2, {"int32, far off that scale", std::exp2(draft.choose.real(-10, 10))}},
      {1, {"int32 with a zero point", 1, Int32Form::ZeroPoint}},
      {1, {"int32 near 2^31", 1, Int32Form::NearLimit}},
      {1, {"int32 by Div and Cast", 1, Int32Form::Truncated}},
  });
}

Flow int32_bias(Draft& draft, const Product& product, int64_t channels) {
  Choices& choose = draft.choose;
  const Int32Form form = choose_int32_form(draft);
  draft.note_bias(form.name);
  const Extent extent = bias_extent(product);
  auto quantization = std::make_shared<Quantization>(Quantization{DataType::Int32});
  const Tensor& scale = quantization->scale =
      accumulator_scale(draft, product, channels, form.ratio);
  if (!scale.shape().empty()) quantization->axis = 0;
  quantization->scale_name = add_scale(draft, scale);
  if (form.twist == Int32Form::ZeroPoint || choose.one_in(2)) {
    const int64_t most = form.twist == Int32Form::ZeroPoint ? 1000 : 0;
    quantization->zero_point_name = draft.parameter(
        "zero_point", random_integers(choose, DataType::Int32, scale.shape(), {-most, most}));
  }
  Tensor codes = bias_codes(choose, scale, extent, channels);
  if (form.twist == Int32Form::NearLimit) push_to_limit(choose, codes);
  // A quotient beyond int32 would have no meaning.
  const auto is_small = [](int64_t code) { return std::abs(code) < 10000; };
  if (form.twist != Int32Form::Truncated || !std::ranges::all_of(codes.integers(), is_small))
    return dequantize(draft,
                      {draft.parameter("bias", codes), {channels}, extent, quantization, true});
  Tensor floats(scale.type(), {channels});
  for (int64_t i = 0; i < channels; ++i)
    floats.set_real(i,
                    near_value(codes.real_at(i) * scale.real_at(i % scale.size()), scale.type()));
  const std::string quotient =
      draft.node("Div", {draft.parameter("bias", floats), quantization->scale_name});
  return dequantize(
      draft, {draft.cast(quotient, DataType::Int32), {channels}, extent, quantization, true});
}

Flow choose_bias(Draft& draft, const Product& product, int64_t channels) {
  Choices& choose = draft.choose;
  const Extent extent = bias_extent(product);
  if (draft.last_bias && draft.last_bias->size() == channels && choose.one_in(2)) {
    draft.note_bias("shared");
    return *draft.last_bias;
  }
  if (product.x.quantization && product.weights.quantization && choose.below(8) < 5)
    return int32_bias(draft, product, channels);
  const Wish wish{.channel_axis = 0};
  if (choose.one_in(3)) {
    draft.note_bias("narrow codes on their own scale");
    return dequantize(draft, new_codes(draft, {channels}, extent, wish));
  }
  const Flow floats = new_floats(draft, {channels}, extent);
  const bool is_plain = !choose.one_in(2);
  draft.note_bias(is_plain ? "float" : "float through Q and DQ");
  if (is_plain) return floats;
  return dequantize(draft,
                    quantize(draft, floats, choose_quantization(draft, {channels}, extent, wish)));
}

}  // namespace

Flow new_bias(Draft& draft, const Product& product, int64_t channels) {
  return *(draft.last_bias = choose_bias(draft, product, channels));
}

std::string new_integer_bias(Draft& draft, const Product& product, int64_t channels) {
  draft.note_bias("int32 of an integer operator");
  Tensor codes = bias_codes(draft.choose, accumulator_scale(draft, product, channels, 1),
                            bias_extent(product), channels);
  if (draft.choose.one_in(16)) push_to_limit(draft.choose, codes);
  return draft.parameter("bias", codes);
}

}  // namespace exactq::fuzz
