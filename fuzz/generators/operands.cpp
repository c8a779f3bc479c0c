#include "fuzz/generators/operands.hpp"

#include "fuzz/generators/shapes.hpp"
#include "fuzz/generators/values.hpp"

namespace exactq::fuzz {
namespace {

bool is_plain_bytes(const Flow& x) {
  return x.is_codes && is_byte(x.quantization->type) && x.quantization->is_per_tensor();
}

bool is_strict_bytes(const Flow& x) {
  return is_plain_bytes(x) && !x.quantization->zero_point_name.empty() &&
         x.quantization->scale.type() == DataType::Float32 && x.quantization->scale.shape().empty();
}

Extent choose_input_extent(Choices& choose) {
  const double size = std::exp2(choose.one_in(32) ? choose.real(-120, 40) : choose.real(0, 3));
  return scaled(
      choose.weighted<Extent>({{5, {-1, 1}}, {1, {0, 1}}, {1, {-0.3, 1}}, {1, {-1, 0.5}}}), size);
}

Tensor floats_near_ties(Draft& draft, const Shape& shape, const Quantization& quantization) {
  const DataType type = draft.habits.float_type;
  const Extent codes = extent_of(quantization.type);
  const double last_place = std::ldexp(1, 1 - format_of(type).precision);
  const bool has_extremes = draft.choose.one_in(16);
  Random random = draft.choose.stream();
  Tensor tensor(type, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t index = quantization.index_for(i, shape);
    double steps = codes.at(random.real(-0.01, 1.01)) - quantization.zero_point.real_at(index);
    if (random.below(2) == 0)
      steps =
          (std::floor(steps) + 0.5) * (1 + last_place * static_cast<double>(random.in({-1, 1})));
    tensor.set_real(i, near_value(steps * quantization.scale.real_at(index), type));
    if (has_extremes && random.below(8) == 0) {
      const double extremes[] = {INFINITY, format_of(type).max, near_scale(0, type), 0};
      tensor.set_real(i, std::copysign(extremes[random.below(4)], steps));
    }
  }
  return tensor;
}

const Flow& latest(Draft& draft, Range ranks, const Wish& wish = {}) {
  if (draft.flows.empty()) {
    const int64_t wanted = draft.choose.pick({4, 2, 4, 3, 4, 2, 1, 3, 4, 2, 4, 3, 4, 1, 5, 0});
    const Shape shape = choose_shape(draft, std::clamp(wanted, ranks.low, ranks.high));
    const Extent extent = choose_input_extent(draft.choose);
    const bool is_unquantized = !wish.is_strict && draft.choose.one_in(24);
    const DataType type = draft.habits.float_type;
    draft.flows.push_back(
        is_unquantized ? Flow{draft.input("x", random_floats(draft.choose, type, shape, extent)),
                              shape, extent}
                       : new_input(draft, shape, extent, wish));
  }
  return draft.flows.back();
}

Flow with_rank_in(Draft& draft, const Flow& x, Range ranks) {
  if (ranks.contains({x.rank(), x.rank()})) return x;
  const int64_t rank = ranks == kSpatial ? 4 : std::clamp(x.rank(), ranks.low, ranks.high);
  const Shape shape = choose_factors(draft.choose, x.size(), rank);
  return x.moved(draft.node("Reshape", {x.name, draft.builder.integers(shape)}), shape);
}

// The DQ is kept, so that a later residual can share it.
Flow latest_as_floats(Draft& draft) {
  if (draft.flows.back().is_codes) draft.flows.push_back(dequantize(draft, draft.flows.back()));
  return draft.flows.back();
}

}  // namespace

Flow take(Draft& draft, Range ranks) {
  latest(draft, ranks);
  return with_rank_in(draft, latest_as_floats(draft), ranks);
}

Flow take_movable(Draft& draft, Range ranks) {
  const Flow& x = latest(draft, ranks);
  const bool as_codes = is_plain_bytes(x) && draft.has_opset(12) && draft.choose.one_in(4);
  return as_codes ? with_rank_in(draft, x, ranks) : take(draft, ranks);
}

Flow take_bytes(Draft& draft, Range ranks) {
  const Wish wish = strict_bytes(draft.choose);
  if (is_strict_bytes(latest(draft, ranks, wish)))
    return with_rank_in(draft, draft.flows.back(), ranks);
  const Flow x = take(draft, ranks);
  return quantize(draft, x, choose_quantization(draft, x.shape, x.extent, wish));
}

Flow new_input(Draft& draft, const Shape& shape, Extent extent, const Wish& wish) {
  const QuantizationPointer quantization = choose_quantization(draft, shape, extent, wish);
  extent = extent_of(*quantization);
  if (draft.choose.one_in(5)) {
    const Flow x{draft.input("x", floats_near_ties(draft, shape, *quantization)), shape, extent};
    return quantize(draft, x, quantization);
  }
  return {draft.input("x", random_codes(draft.choose, quantization->type, shape)), shape, extent,
          quantization, true};
}

Flow new_codes(Draft& draft, const Shape& shape, Extent extent, const Wish& wish) {
  const QuantizationPointer quantization = choose_quantization(draft, shape, extent, wish);
  return {draft.parameter("w", random_codes(draft.choose, quantization->type, shape)), shape,
          extent_of(*quantization), quantization, true};
}

Flow new_weights(Draft& draft, const Shape& shape, Extent extent, int64_t channel_axis) {
  const Wish wish{.channel_axis = channel_axis};
  if (!draft.choose.one_in(6)) return dequantize(draft, new_codes(draft, shape, extent, wish));
  const Flow floats = new_floats(draft, shape, extent);
  if (draft.choose.one_in(4)) return floats;
  return dequantize(draft,
                    quantize(draft, floats, choose_quantization(draft, shape, extent, wish)));
}

Flow new_floats(Draft& draft, const Shape& shape, Extent extent) {
  Tensor values = random_floats(draft.choose, draft.habits.float_type, shape, extent);
  if (values.size() == 1) extent = Extent::around(values.real_at(0), 0);
  return {draft.parameter("c", std::move(values)), shape, extent};
}

Flow partner(Draft& draft, const Shape& shape, Extent extent) {
  Choices& choose = draft.choose;
  const Flow& earlier = draft.flows[choose.below(std::ssize(draft.flows))];
  // The last two flows are often the latest tensor's codes and floats.
  const bool is_latest = &draft.flows.back() - &earlier < 2;
  if (earlier.shape == shape && (!is_latest || choose.one_in(8))) return dequantize(draft, earlier);
  if (choose.below(8) < 5) return dequantize(draft, new_input(draft, shape, extent));
  if (choose.one_in(2)) return new_floats(draft, shape, extent);
  return dequantize(draft, new_codes(draft, shape, extent, {}));
}

Extent similar_to(Choices& choose, Extent extent) {
  return scaled(hull(extent, {0, 0}), choose.real(0.5, 1.5));
}

}  // namespace exactq::fuzz
