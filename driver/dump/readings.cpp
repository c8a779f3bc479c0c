#include "driver/dump/readings.hpp"

#include <algorithm>
#include <cmath>

#include "graph/layouts.hpp"
#include "graph/packing.hpp"
#include "oracle/ops/quantize.hpp"

namespace exactq::dump {
namespace {

// Devices add and drop axes of size 1, or flatten a tensor.
bool fits(Shape dumped, Shape shape) {
  std::erase(dumped, 1);
  std::erase(shape, 1);
  return dumped == shape || (dumped.size() == 1 && dumped[0] == element_count(shape));
}

Tensor to_channels_first(const Tensor& dumped, const Shape& shape) {
  const AxisSplit split = split_at(shape, 1);
  const int64_t width = element_size(dumped.type());
  Tensor result(dumped.type(), shape);
  for (int64_t i = 0; i < result.size(); ++i) {
    const int64_t line = i / split.inner;
    const int64_t from =
        (line / split.length * split.inner + i % split.inner) * split.length + line % split.length;
    std::ranges::copy(dumped.bytes().subspan(from * width, width), &result.bytes()[i * width]);
  }
  return result;
}

// Empty unless `code_at` gives a value of the integer type for every element.
template <class CodeAt>
Tensor codes_of(const Value& value, CodeAt code_at) {
  const Range range = range_of(value.type);
  Tensor codes(value.type, value.shape);
  for (int64_t i = 0; i < codes.size(); ++i) {
    const double code = code_at(i);
    if (code != std::trunc(code) || code < static_cast<double>(range.low) ||
        code >= static_cast<double>(range.high) + 1) {
      return {};
    }
    codes.set_integer(i, static_cast<int64_t>(code));
  }
  return codes;
}

Tensor codes_on_grid(const Tensor& floats, const Graph& graph, const Value& value,
                     const Node& grid) {
  const auto* quantize = std::get_if<op::Quantize>(&grid.op);
  const Tensors none;
  oracle::Parameters parameters(
      {graph, none, grid},
      quantize ? quantize->granularity : std::get<op::Dequantize>(grid.op).granularity);
  // A few roundings of the dumped type, or of the float32 in which it was computed.
  const double tolerance = std::ldexp(1, 2 - std::min(format_of(floats.type()).precision, 16));
  return codes_of(value, [&](int64_t i) {
    const auto [scale, zero_point] = parameters.of(i);
    const double steps = floats.real_at(i) / scale;
    const double nearest = std::nearbyint(steps);
    return std::fabs(steps - nearest) <= tolerance * (std::fabs(steps) + 1) ? nearest + zero_point
                                                                            : NAN;
  });
}

// A wider float, as NumPy makes of a narrow one. Empty if it has more bits than the value's type.
Tensor narrowed(const Tensor& floats, const Value& value) {
  Tensor result(value.type, value.shape);
  for (int64_t i = 0; i < result.size(); ++i) {
    const double x = floats.real_at(i);
    const bool is_special = x == 0 || !std::isfinite(x);
    if (!is_special && round_to_format(oracle::Interval(x), format_of(value.type)) != x) return {};
    result.set_real(i, x);
  }
  return result;
}

void add_encodings(const Tensor& dumped, bool is_channels_last, const Graph& graph,
                   const Value& value, const Node* grid, std::vector<Reading>& readings) {
  const auto add = [&](const Tensor& tensor, Reading::Encoding encoding) {
    if (tensor && std::ranges::count(readings, tensor, &Reading::tensor) == 0)
      readings.push_back({tensor, is_channels_last, encoding});
  };
  if (dumped.type() == value.type) return add(dumped, Reading::Plain);
  if (is_float(value.type))
    return add(is_float(dumped.type()) ? narrowed(dumped, value) : Tensor(), Reading::Plain);
  if (is_float(dumped.type()) && grid != nullptr)
    add(codes_on_grid(dumped, graph, value, *grid), Reading::Dequantized);
  add(codes_of(value, [&](int64_t i) { return dumped.real_at(i); }), Reading::Plain);
  if (is_integer(dumped.type()) && bit_width(dumped.type()) == 8 && bit_width(value.type) == 8) {
    const double shift = is_signed(value.type) ? -128 : 128;
    add(codes_of(value, [&](int64_t i) { return dumped.real_at(i) + shift; }), Reading::OtherSign);
    add(from_raw(value.type, value.shape, to_raw(dumped)), Reading::Plain);
  }
}

}  // namespace

std::vector<Reading> readings_of(const Tensor& dumped, const Graph& graph, ValueId id,
                                 const Node* grid) {
  const Value& value = graph.values[id];
  std::vector<Reading> readings;
  if (fits(dumped.shape(), value.shape))
    add_encodings(dumped.reshaped(value.shape), false, graph, value, grid, readings);
  if (value.shape.size() > 2 && fits(dumped.shape(), channels_last(value.shape)))
    add_encodings(to_channels_first(dumped, value.shape), true, graph, value, grid, readings);
  return readings;
}

}  // namespace exactq::dump
