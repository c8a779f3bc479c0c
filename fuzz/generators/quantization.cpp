#include "fuzz/generators/quantization.hpp"

#include "fuzz/generators/parameters.hpp"
#include "fuzz/generators/values.hpp"

namespace exactq::fuzz {
namespace {

using enum DataType;

DataType choose_code_type(Draft& draft, bool for_weights) {
  Choices& choose = draft.choose;
  if (!draft.habits.unusual_types || !choose.one_in(2))
    return choose.one_in(3) == for_weights ? UInt8 : Int8;
  const auto since = [&](int64_t opset, int weight) { return draft.has_opset(opset) ? weight : 0; };
  // Before opset 21, com.microsoft's Q and DQ carry the 16- and 4-bit types.
  return choose.weighted<DataType>({{12, UInt16},
                                    {12, Int16},
                                    {10, UInt4},
                                    {10, Int4},
                                    {since(25, 6), UInt2},
                                    {since(25, 6), Int2},
                                    {since(19, 1), Float8E4M3FN},
                                    {since(19, 1), Float8E4M3FNUZ},
                                    {since(19, 1), Float8E5M2},
                                    {since(19, 1), Float8E5M2FNUZ},
                                    {since(23, 2), Float4E2M1}});
}

// Sets the axis and the block size, and returns the parameters' shape.
Shape choose_granularity(Draft& draft, const Shape& shape, const Wish& wish, Quantization& result) {
  Choices& choose = draft.choose;
  const bool has_channels = wish.channel_axis != kWholeTensor;
  if (has_channels && (wish.is_strict || draft.has_opset(13)) && choose.one_in(2)) {
    result.axis = wish.channel_axis;
    // Equal sizes hide a wrong axis, so runtimes take such a model for the usual one.
    const bool has_twin =
        !wish.is_strict && shape.size() > 1 && result.axis < 2 && shape[0] == shape[1];
    if (has_twin && choose.one_in(2)) result.axis = 1 - result.axis;
  } else if (!wish.is_strict && draft.has_opset(13) && !shape.empty() &&
             choose.one_in(has_channels ? 4 : 8)) {
    result.axis = choose.below(std::ssize(shape));
    if (draft.has_opset(21) && choose.one_in(bit_width(result.type) < 8 ? 2 : 4)) {
      Shape blocks = shape;
      result.block_size = choose.pick({2, 3, 4, 1, 16});
      blocks[result.axis] = (shape[result.axis] + result.block_size - 1) / result.block_size;
      if (element_count(blocks) > 1) return blocks;
      result.block_size = 0;
    }
  }
  if (result.is_per_tensor()) return !wish.is_strict && choose.one_in(16) ? Shape{1} : Shape{};
  return {shape[result.axis]};
}

double with_significant_bits(double value, int bits) {
  if (bits >= 24) return value;
  const int last_place = std::ilogb(value) - bits + 1;
  return std::ldexp(std::round(std::ldexp(value, -last_place)), last_place);
}

// An extent that holds zero, and is neither empty nor infinite.
Extent usable(Extent extent) {
  extent = hull(extent, {0, 0});
  return extent.radius() > 1e-40 && extent.radius() < 1e37 ? extent : Extent{};
}

void calibrate(Draft& draft, Extent extent, bool is_symmetric, Quantization& result) {
  Choices& choose = draft.choose;
  const Extent codes = extent_of(result.type);
  const double width =
      is_symmetric ? extent.magnitude() / codes.high : extent.radius() / codes.radius();
  const bool has_negative = choose.one_in(16);
  const bool has_outlier = choose.one_in(48);
  const bool has_any_zero_point = choose.one_in(24);
  Random random = choose.stream();
  for (int64_t i = 0; i < result.scale.size(); ++i) {
    double scale = width * random.real(0.9, result.is_per_tensor() ? 1.4 : 2.2);
    if (has_outlier && random.below(2) == 0)
      scale = std::ldexp(scale, static_cast<int>(random.in({-30, 8})));
    scale = with_significant_bits(scale, draft.habits.scale_bits);
    if (has_negative && random.below(4) != 0) scale = -scale;
    scale = near_scale(scale, result.scale.type());
    result.scale.set_real(i, scale);
    if (is_symmetric) continue;
    const double zero_point = has_any_zero_point
                                  ? codes.at(random.real(-0.2, 1.2))
                                  : codes.at(random.real(0.44, 0.53)) - extent.center() / scale;
    result.zero_point.set_real(i, std::clamp(std::round(zero_point), codes.low, codes.high));
  }
}

DataType choose_scale_type(Draft& draft, const Wish& wish) {
  if (wish.is_strict || !draft.has_opset(23) || !draft.choose.one_in(16))
    return draft.habits.float_type;
  return draft.choose.pick(
      {Float32, Float16, BFloat16, draft.has_opset(24) ? Float8E8M0 : Float16});
}

std::string add_conversion(Draft& draft, const std::string& op_type, const Flow& x,
                           const Quantization& quantization, Attributes attributes) {
  Names inputs{x.name, quantization.scale_name};
  if (!quantization.zero_point_name.empty()) inputs.push_back(quantization.zero_point_name);
  if (!quantization.is_per_tensor())
    attributes["axis"] = draft.spelling_of(quantization.axis, x.rank());
  if (quantization.block_size != 0) attributes["block_size"] = quantization.block_size;
  const int bits = bit_width(quantization.type);
  const bool needs_extension = (!draft.has_opset(21) && (bits == 4 || bits == 16)) ||
                               (!draft.has_opset(13) && !quantization.is_per_tensor());
  return draft.node(needs_extension ? "com.microsoft." + op_type : op_type, std::move(inputs),
                    std::move(attributes));
}

}  // namespace

int64_t Quantization::index_for(int64_t element, const Shape& shape) const {
  if (is_per_tensor()) return 0;
  const auto [outer, length, inner] = split_at(shape, static_cast<int>(axis));
  const int64_t position = element / inner % length;
  if (block_size == 0) return position;
  const int64_t block = element / inner / length * scale.shape()[axis] + position / block_size;
  return block * inner + element % inner;
}

Wish strict_bytes(Choices& choose, int64_t channel_axis) {
  return {choose.pick({UInt8, Int8}), channel_axis, true};
}

QuantizationPointer choose_quantization(Draft& draft, const Shape& shape, Extent extent,
                                        const Wish& wish) {
  Choices& choose = draft.choose;
  const bool for_weights = wish.channel_axis != kWholeTensor;
  auto result = std::make_shared<Quantization>();
  result->type = wish.type ? *wish.type : choose_code_type(draft, for_weights);
  const Shape parameter_shape = choose_granularity(draft, shape, wish, *result);
  result->scale = Tensor(choose_scale_type(draft, wish), parameter_shape);
  result->zero_point = Tensor::zeros(result->type, parameter_shape);

  const bool suits_zero = is_signed(result->type) || extent.low >= 0;
  const bool is_symmetric =
      is_float(result->type) || (suits_zero && choose.below(4) < (for_weights ? 3 : 1));
  calibrate(draft, usable(extent), is_symmetric, *result);
  result->scale_name = add_scale(draft, result->scale);
  const bool may_omit = !wish.is_strict && (result->type == UInt8 || draft.has_opset(21));
  if (!is_symmetric || !may_omit || !choose.one_in(3))
    result->zero_point_name = add_zero_point(draft, result->zero_point, result->scale_name);
  return result;
}

Extent extent_of(const Quantization& quantization) {
  const Extent codes = extent_of(quantization.type);
  Extent extent{0, 0};
  for (int64_t i = 0; i < quantization.scale.size(); ++i) {
    const Extent steps =
        Extent::around(codes.center() - quantization.zero_point.real_at(i), codes.radius());
    extent = hull(extent, scaled(steps, quantization.scale.real_at(i)));
  }
  return extent;
}

Flow quantize(Draft& draft, const Flow& x, QuantizationPointer quantization) {
  const DataType type = quantization->type;
  Attributes attributes;
  if (quantization->zero_point_name.empty() && type != UInt8)
    attributes["output_dtype"] = static_cast<int64_t>(type);
  if (is_float(type) && bit_width(type) == 8 && draft.choose.one_in(8))
    attributes["saturate"] = int64_t{0};
  if (draft.has_opset(23) && draft.choose.one_in(16))
    attributes["precision"] = static_cast<int64_t>(draft.choose.pick({Float32, Float16, BFloat16}));
  std::string name =
      add_conversion(draft, "QuantizeLinear", x, *quantization, std::move(attributes));
  const Extent held = extent_of(*quantization);
  const Extent extent =
      x.extent.through([&](double v) { return std::clamp(v, held.low, held.high); });
  return {std::move(name), x.shape, extent, std::move(quantization), true};
}

Flow quantize(Draft& draft, const Flow& x) {
  if (x.quantization && x.quantization->is_per_tensor() && draft.choose.one_in(3)) {
    const Extent held = extent_of(*x.quantization);
    const bool fits = hull(held, x.extent).radius() < 1.2 * held.radius() &&
                      8 * x.extent.radius() > held.radius();
    if (fits) return quantize(draft, x, x.quantization);
  }
  return quantize(draft, x, choose_quantization(draft, x.shape, x.extent));
}

Flow dequantize(Draft& draft, const Flow& x) {
  if (!x.is_codes) return x;
  Attributes attributes;
  if (x.quantization->scale.type() != draft.habits.float_type)
    attributes["output_dtype"] = static_cast<int64_t>(draft.habits.float_type);
  return x.mapped(
      add_conversion(draft, "DequantizeLinear", x, *x.quantization, std::move(attributes)),
      x.extent);
}

}  // namespace exactq::fuzz
