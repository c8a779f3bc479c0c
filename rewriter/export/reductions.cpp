#include <algorithm>

#include "rewriter/export/steps.hpp"

namespace exactq::exporter {
namespace {

int64_t extent_of(const op::WindowAxis& axis) { return (axis.size - 1) * axis.dilation + 1; }

// The window with end pads that give `output` positions without ceil_mode.
op::Window fully_padded(op::Window window, const Shape& input, const Shape& output) {
  for (size_t i = 0; i < window.size(); ++i) {
    op::WindowAxis& axis = window[i];
    const int64_t needed =
        (output[2 + i] - 1) * axis.stride + extent_of(axis) - input[2 + i] - axis.pad_begin;
    axis.pad_end = std::clamp(axis.pad_end, needed, needed + axis.stride - 1);
  }
  return window;
}

Integers window_sums(FragmentWriter& writer, const op::Window& window, const Integers& x,
                     const plan::Step& step) {
  Shape shape{x.shape[1], 1};
  for (const op::WindowAxis& axis : window) shape.push_back(axis.size);
  const Integers ones = known({shape, std::vector<int64_t>(element_count(shape), 1)});
  return convolved_in_planes(writer, x, ones, attributes_of(op::Conv{window, x.shape[1]}), step);
}

// MaxPool takes only bytes. For wider integers, each axis in turn takes the largest of its taps.
Integers window_maxima(FragmentWriter& writer, const op::Window& window, Integers x,
                       const Shape& output) {
  const size_t rank = x.shape.size();
  for (size_t axis = 2; axis < rank; ++axis) {
    const op::WindowAxis& along = window[axis - 2];
    Shape pads(2 * rank);
    pads[axis] = along.pad_begin;
    pads[rank + axis] = along.pad_end;
    x = converted(writer, padded(writer, x, pads, x.range.low), plain_holding(x.range));
    ModelBuilder::Names taps;
    for (int64_t start = 0; start < extent_of(along); start += along.dilation) {
      const int64_t end = start + 1 - extent_of(along);
      taps.push_back(writer.slice(x.name, static_cast<int64_t>(axis), start,
                                  end < 0 ? end : INT64_MAX, along.stride));
    }
    x.name = writer.node("Max", taps);
    x.shape[axis] = output[axis];
  }
  return x;
}

// The index is kept below the value, so that among equal values the first is the largest.
Integers maximum_indices(FragmentWriter& writer, const op::Pool& pool, const op::Window& window,
                         const Integers& x, const Shape& output) {
  const int64_t count = element_count(x.shape);
  const Integers keys = add(writer, multiply(writer, x, known(count)),
                            multiply(writer, numbered(x.shape), known(-1)));
  const Integers negated = multiply(writer, window_maxima(writer, window, keys, output), known(-1));
  Integers index = remainder(writer, negated, divide(writer, negated, count), count);
  if (pool.kind == op::Pool::MaxIndex) return index;

  std::vector<int64_t> column_major;
  for (int64_t i = 0; i < count; ++i) {
    const Shape place = coordinates_of(i, x.shape);
    int64_t offset = place[0] * x.shape[1] + place[1];
    for (size_t axis = place.size(); axis-- > 2;) offset = offset * x.shape[axis] + place[axis];
    column_major.push_back(offset);
  }
  return look_up(writer, as_table(writer, column_major), index);
}

bool is_bytes(Holding holding) { return bit_width(holding.type) == 8; }

}  // namespace

Integers pooled(Emitter& emitter, const op::Pool& pool, const Integers& x, const plan::Step& step) {
  FragmentWriter& writer = emitter.writer;
  const Holding holding = shared_holding({x});
  const Node* node = emitter.node_for(pool, x.shape, step.shape);
  if (pool.kind == op::Pool::Max && is_bytes(holding) && node != nullptr) {
    return {writer.node("MaxPool", {held(writer, x, holding)},
                        emitter.source.origin_of(*node).attributes),
            holding, x.range, step.shape};
  }
  require_fixed_windows(emitter);
  const op::Window window = fully_padded(pool.window, x.shape, step.shape);
  if (pool.kind == op::Pool::Sum && emitter.sizes.may_vary(x.shape, 1))
    refuse_for_sizes("a filter for each channel");
  if (pool.kind == op::Pool::Sum) return window_sums(writer, window, x, step);
  if (pool.kind == op::Pool::Max) return window_maxima(writer, window, x, step.shape);
  return maximum_indices(writer, pool, window, x, step.shape);
}

// Some runtimes sum integers in doubles, which hold all of a plan's.
Integers reduced(FragmentWriter& writer, const op::Reduce& reduce, const Integers& x,
                 const plan::Step& step) {
  const bool is_sum = reduce.kind == op::Reduce::Sum;
  const Holding holding = is_sum ? plain_holding(step.range) : shared_holding({x});
  const char* const op_type = is_sum                           ? "ReduceSum"
                              : reduce.kind == op::Reduce::Max ? "ReduceMax"
                                                               : "ReduceMin";
  return {
      writer.on_axes(op_type, held(writer, x, holding), {reduce.axes.begin(), reduce.axes.end()}),
      holding, is_sum ? step.range : x.range, step.shape};
}

Integers ranked(FragmentWriter& writer, const op::TopK& top, const Integers& x,
                const plan::Step& step) {
  const Holding holding = plain_holding(x.range);
  const std::string data = held(writer, x, holding);
  const int64_t axis = top.axis;
  if (top.kind == op::TopK::Indices && top.count == 1) {
    return {writer.node(top.largest ? "ArgMax" : "ArgMin", {data},
                        {{"axis", axis}, {"select_last_index", int64_t{top.last_index_wins}}}),
            {DataType::Int64},
            step.range,
            step.shape};
  }
  const ModelBuilder::Names best =
      writer.node_with_outputs(2, "TopK", {data, writer.integers({top.count})},
                               {{"axis", axis}, {"largest", int64_t{top.largest}}});
  if (top.kind == op::TopK::Values) return {best[0], holding, x.range, step.shape};
  return {best[1], {DataType::Int64}, step.range, step.shape};
}

}  // namespace exactq::exporter
