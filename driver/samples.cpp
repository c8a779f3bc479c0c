#include "driver/samples.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "driver/random.hpp"

namespace exactq {
namespace {

bool passes_values_on(const Operator& op) {
  return std::holds_alternative<op::Reshape>(op) || std::holds_alternative<op::Move>(op) ||
         std::holds_alternative<op::Concat>(op) || std::holds_alternative<op::Cast>(op);
}

}  // namespace

double representable(double value, DataType type) {
  // Whole input images come this way.
  if (type == DataType::Float32 && std::isnormal(static_cast<float>(value)) &&
      std::fabs(value) > 0x1p-126) {
    constexpr int kSpareBits = 53 - 24;
    return std::bit_cast<double>(std::bit_cast<uint64_t>(value) >> kSpareBits << kSpareBits);
  }
  const FloatFormat format = format_of(type);
  if (!is_signed(type)) value = std::max(std::fabs(value), std::ldexp(1, format.min_exponent));
  if (value == 0) return 0;
  value = std::clamp(value, -format.max, format.max);
  const int last_place = std::max(std::ilogb(value), format.min_exponent) - format.precision + 1;
  return std::ldexp(std::trunc(std::ldexp(value, -last_place)), last_place);
}

Sampler::Sampler(const Graph& graph, uint64_t seed)
    : graph_(graph), uses_(graph.values.size()), random_(seed) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) note_uses(*node);
}

void Sampler::note_uses(const Node& node) {
  const auto note = [&](ValueId value, const Use& use) {
    Use& noted = uses_[value];
    const bool is_tighter = use.role == Use::Index && use.range.high < noted.range.high;
    if (use.role > noted.role || is_tighter) noted = use;
  };
  if (std::holds_alternative<op::Quantize>(node.op) ||
      std::holds_alternative<op::Dequantize>(node.op)) {
    const Tensor& scale = graph_.values[node.inputs[1]].constant;
    const Value& zero_point = graph_.values[node.inputs[2]];
    Use data{Use::Data};
    if (is_integer(zero_point.type)) data.range = range_of(zero_point.type);
    if (scale && scale.size() > 0 && zero_point.constant && is_integer(zero_point.type)) {
      data.scale = scale.real_at(0);
      data.zero_point = zero_point.constant.integer_at(0);
    }
    note(node.inputs[0], data);
    note(node.inputs[1], {Use::Scale});
  } else if (const auto* gather = std::get_if<op::Gather>(&node.op)) {
    note(node.inputs[0], uses_[node.output]);
    note(node.inputs[1],
         {.role = Use::Index, .range = {0, graph_.values[node.inputs[0]].shape[gather->axis] - 1}});
  } else if (passes_values_on(node.op) || uses_[node.output].role > Use::Data) {
    for (const ValueId input : node.inputs) note(input, uses_[node.output]);
  }
}

int64_t Sampler::integer_in(Range range) {
  if (range.high <= range.low) return range.low;
  return range.low +
         static_cast<int64_t>(random_() % static_cast<uint64_t>(range.high - range.low + 1));
}

Range Sampler::range_for(const Use& use, DataType type, Spread spread) {
  Range range = range_of(type);
  const auto narrow = [&](Range other) {
    range = {std::clamp(other.low, range.low, range.high),
             std::clamp(other.high, range.low, range.high)};
  };
  if (use.role == Use::Index) narrow(use.range);
  // A wide integer that is no code is most often a mask, or a count.
  if (use.role < Use::Index && bit_width(type) > 16)
    narrow(use.role == Use::Data ? Range{-(1 << 15), 1 << 15} : Range{0, 1});
  if (spread == Spread::Positive || use.role == Use::Scale) {
    narrow(use.scale < 0 ? Range{range.low, use.zero_point - 1}
                         : Range{use.zero_point + 1, range.high});
  }
  return {range.low, std::max(range.low, range.high)};
}

// Whole layers are sampled, so each element takes just one quick draw, and no branch.
void Sampler::fill_with_integers(Tensor& tensor, Range range, bool favours_ends) {
  const auto width = static_cast<uint64_t>(range.high - range.low + 1);  // At most 2^32.
  Random stream(random_());
  with_storage_type(tensor.type(), [&]<class T>(T) {
    for (T& element : tensor.elements<T>()) {
      const uint64_t bits = stream.next();
      const std::array<uint64_t, 2> offsets{(bits >> 32) * width >> 32, (bits & 1) * (width - 1)};
      const size_t is_end = int{favours_ends} & int{(bits & 6) != 0};
      element = static_cast<T>(range.low + static_cast<int64_t>(offsets[is_end]));
    }
  });
}

double Sampler::real_for(const Use& use, Spread spread) {
  const double unit = static_cast<double>(random_() >> 11) * 0x1p-53;
  if (use.role == Use::Scale) return std::exp2(-6 + 3 * unit);
  if (use.scale == 0) return spread == Spread::Positive ? 0.25 + unit : 4 * unit - 2;
  const auto steps =
      static_cast<double>(integer_in({use.range.low - 1, use.range.high + 1}) - use.zero_point);
  if (spread == Spread::Positive) return (std::fabs(steps) + 1) * std::fabs(use.scale);
  if (spread != Spread::Edges) return (steps + unit - 0.5) * use.scale;
  return (steps + 0.5) * use.scale * (1 + static_cast<double>(integer_in({-2, 2})) * 0x1p-24);
}

double Sampler::huge_for(const Use& use, DataType type, Spread spread) {
  const double sign = integer_in({0, 1}) == 0 ? 1 : -1;
  const bool is_infinite = spread == Spread::Infinite && integer_in({0, 2}) == 0;
  if (is_infinite && bit_width(type) >= 16) return sign * INFINITY;
  const auto power =
      static_cast<int>(integer_in(spread == Spread::Huge ? Range{7, 29} : Range{31, 150}));
  const double fraction = 1 + static_cast<double>(integer_in({0, 1023})) / 1100;
  return representable(sign * std::ldexp(fraction, power) * (use.scale == 0 ? 1 : use.scale), type);
}

bool Sampler::saturates(ValueId value) const {
  return is_data(value) && uses_[value].scale != 0 && is_float(graph_.values[value].type);
}

Tensor Sampler::sample(ValueId value, Spread spread) {
  const DataType type = graph_.values[value].type;
  Tensor tensor(type, graph_.values[value].shape);
  if (is_integer(type)) {
    fill_with_integers(tensor, range_for(uses_[value], type, spread), spread == Spread::Edges);
  } else {
    const Use& use = uses_[value];
    const bool has_huge = spread >= Spread::Huge && use.role <= Use::Data;
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const bool is_huge = has_huge && integer_in({0, 1}) == 0;
      tensor.set_real(
          i, is_huge ? huge_for(use, type, spread) : representable(real_for(use, spread), type));
    }
  }
  for (int64_t i = 1; spread == Spread::Uniform && i < tensor.size(); ++i)
    tensor.set_real(i, tensor.real_at(0));
  return tensor;
}

}  // namespace exactq
