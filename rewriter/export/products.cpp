#include <algorithm>
#include <numeric>

#include "rewriter/export/steps.hpp"

// ConvInteger and MatMulInteger take bytes and sum in int32. Both operands are always uint8, since
// uint8 by int8 saturates on AVX2. Wider integers are cut into digits, each a plane of bytes.
namespace exactq::exporter {
namespace {

constexpr int kByte = 8;

struct Plane {
  std::string codes;
  std::string zero_point;
  int64_t weight;
  int64_t magnitude;  // Of a code less the zero point.
};

// Zero is among the codes, because padding stands for it.
Range with_zero(const Integers& x) { return hull_of({x, known(0)}); }

int64_t digit_magnitude(const Integers& x, int bits) {
  const Range range = with_zero(x);
  return range.high - range.low < (int64_t{1} << bits) ? range.magnitude()
                                                       : (int64_t{1} << bits) - 1;
}

// x = the sum of weight * (codes - zero point). The zero points are the digits that zero has.
std::vector<Plane> planes_of(FragmentWriter& writer, const Integers& x, int bits) {
  const int64_t base = int64_t{1} << bits;
  int64_t zero = -with_zero(x).low;
  Integers rest = add(writer, x, known(zero));
  std::vector<Plane> planes;
  for (int64_t weight = 1;; weight *= base) {
    const bool is_last = std::max(rest.range.high, zero) < base;
    const Integers upper = is_last ? rest : divide(writer, rest, base);
    const Integers digit = is_last ? rest : remainder(writer, rest, upper, base);
    planes.push_back({held(writer, digit, {DataType::UInt8}),
                      writer.scalar(DataType::UInt8, zero % base), weight,
                      std::max(zero % base, digit.range.high - zero % base)});
    if (is_last) return planes;
    rest = upper;
    zero /= base;
  }
}

// The widest digits with which no sum of `depth` products can pass int32.
std::pair<int, int> digit_bits(const Integers& a, const Integers& b, int64_t depth) {
  for (int total = 2 * kByte; total >= 2; --total) {
    const int of_a = std::min(total - 1, kByte);
    if (digit_magnitude(a, of_a) * digit_magnitude(b, total - of_a) * depth <= INT32_MAX) {
      return {of_a, total - of_a};
    }
  }
  throw Inexpressible{"it sums too many products for int32"};
}

Integers product_in_planes(FragmentWriter& writer, const std::string& op_type, const Integers& a,
                           const Integers& b, const ModelBuilder::Attributes& attributes,
                           int64_t depth, const Shape& shape) {
  const auto [a_bits, b_bits] = digit_bits(a, b, depth);
  const std::vector<Plane> left = planes_of(writer, a, a_bits);
  const std::vector<Plane> right = planes_of(writer, b, b_bits);
  Integers sum = known(0);
  for (const Plane& x : left) {
    for (const Plane& w : right) {
      const int64_t reach = x.magnitude * w.magnitude * depth;
      const Integers part{
          writer.node(op_type, {x.codes, w.codes, x.zero_point, w.zero_point}, attributes),
          {DataType::Int32},
          {-reach, reach},
          shape};
      const Integers weight = multiply(writer, known(x.weight), known(w.weight));
      sum = add(writer, multiply(writer, part, weight), sum);
    }
  }
  return sum;
}

// Puts stride - 1 zeros after each element along `axis`. The axis is taken to the end for that,
// where Reshape needs no size by name.
Integers spread_out(FragmentWriter& writer, const Integers& x, size_t axis, int64_t stride) {
  if (stride == 1) return x;
  const size_t rank = x.shape.size();
  std::vector<int64_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order.back());
  Shape pads(2 * (rank + 1));
  pads.back() = stride - 1;
  Shape merged(rank);
  merged.back() = -1;

  const Holding holding = shared_holding({x, known(0)});
  std::string data = writer.transpose(held(writer, x, holding), order);
  data = writer.on_axes("Unsqueeze", data, {static_cast<int64_t>(rank)});
  data = writer.node("Pad", {data, writer.integers(pads), held(writer, known(0), holding)});
  data = writer.transpose(writer.node("Reshape", {data, writer.integers(merged)}), order);
  Shape shape = x.shape;
  shape[axis] *= stride;
  return {data, holding, with_zero(x), shape};
}

// From [inputs, outputs / groups, window...] to [outputs, inputs / groups, mirrored window...].
Integers as_plain_weights(Emitter& emitter, const Integers& weights, int64_t groups) {
  const int64_t inputs = weights.shape[0] / groups;
  const int64_t outputs = weights.shape[1];
  const int64_t taps = element_count(weights.shape) / weights.shape[0] / outputs;
  op::Move move;
  const auto add_axis = [&](int64_t size, int64_t start, int64_t stride) {
    std::vector<int64_t>& table = move.offsets.emplace_back();
    for (int64_t i = 0; i < size; ++i) table.push_back(start + i * stride);
  };
  add_axis(groups, 0, inputs * outputs * taps);
  add_axis(outputs, 0, taps);
  add_axis(inputs, 0, outputs * taps);
  add_axis(taps, taps - 1, -1);
  Shape shape = weights.shape;
  shape[0] = groups * outputs;
  shape[1] = inputs;
  return moved(emitter, move, weights, known(0), shape);
}

// A transposed convolution is a plain one, by mirrored weights, of the input spread out.
Integers convolved_transposed(Emitter& emitter, op::Conv conv, Integers x, const Integers& weights,
                              const plan::Step& step) {
  require_fixed_windows(emitter);
  FragmentWriter& writer = emitter.writer;
  std::vector<Range> crops;
  for (size_t i = 0; i < conv.window.size(); ++i) {
    op::WindowAxis& axis = conv.window[i];
    x = spread_out(writer, x, 2 + i, axis.stride);
    const int64_t reach = (axis.size - 1) * axis.dilation;
    const int64_t begin = reach - axis.pad_begin;
    const int64_t end = reach - axis.pad_end - (axis.stride - 1);
    axis = {axis.size, 1, axis.dilation, std::max<int64_t>(begin, 0), std::max<int64_t>(end, 0)};
    crops.push_back({axis.pad_begin - begin, end < 0 ? end : INT64_MAX});
  }
  Integers sum = convolved_in_planes(writer, x, as_plain_weights(emitter, weights, conv.groups),
                                     attributes_of(conv), step);
  for (int64_t i = 0; i < std::ssize(crops); ++i) {
    if (crops[i] != Range{0, INT64_MAX}) {
      sum.name = writer.slice(sum.name, 2 + i, crops[i].low, crops[i].high, 1);
    }
  }
  return sum;
}

}  // namespace

Integers convolved_in_planes(FragmentWriter& writer, const Integers& x, const Integers& weights,
                             const ModelBuilder::Attributes& attributes, const plan::Step& step) {
  const int64_t depth = element_count(weights.shape) / weights.shape[0];
  return product_in_planes(writer, "ConvInteger", x, weights, attributes, depth, step.shape);
}

Integers convolved(Emitter& emitter, const op::Conv& conv, const Integers& x,
                   const Integers& weights, const plan::Step& step) {
  if (conv.transposed) return convolved_transposed(emitter, conv, x, weights, step);
  return convolved_in_planes(emitter.writer, x, weights, attributes_of(emitter, conv), step);
}

Integers matrix_product(FragmentWriter& writer, const Integers& a, const Integers& b,
                        const plan::Step& step) {
  return product_in_planes(writer, "MatMulInteger", a, b, {}, a.shape.back(), step.shape);
}

}  // namespace exactq::exporter
