#include <algorithm>

#include "graph/limits.hpp"
#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"
#include "graph/ops/window.hpp"

namespace exactq::ops {
namespace {

struct Pooling {
  Operand x;
  op::Window window;
  Shape shape;

  // By how much the last window ends past x's end.
  int64_t overhang(size_t i) const {
    const op::WindowAxis& axis = window[i];
    return (shape[2 + i] - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1 - axis.pad_begin -
           x.shape[2 + i];
  }

  Operand emit(NodeReader& node, op::Pool::Kind kind, DataType type) const {
    return node.emit(op::Pool{kind, window}, {x}, type, shape);
  }
};

// Where the windows of a SAME padding fall short of the input, ONNX Runtime's own pools pad by a
// negative amount, and so skip its first elements.
Operand without_skipped(NodeReader& node, const Pooling& pooling) {
  const std::string mode = node.attribute<std::string>("auto_pad").value_or("");
  if (!mode.starts_with("SAME")) return pooling.x;
  if (std::ranges::any_of(pooling.window,
                          [](const op::WindowAxis& axis) { return axis.dilation > 1; })) {
    node.note_ambiguity("the pool's schema pads for its dilations, and ONNX Runtime does not");
    return pooling.x;
  }
  Shape shape = pooling.x.shape;
  for (size_t i = 0; i < pooling.window.size(); ++i)
    shape[2 + i] -= std::max<int64_t>(-pooling.overhang(i) - (mode == "SAME_LOWER" ? 1 : 0), 0) / 2;
  if (shape == pooling.x.shape) return pooling.x;
  return move_along_axes(node, pooling.x, shape, [&](int axis, int64_t position) {
    return position + pooling.x.shape[axis] - shape[axis];
  });
}

Pooling read_pooling(NodeReader& node, const Operand& x) {
  require_rank_at_least(x, 3);
  const Shape kernel = node.required<Integers>("kernel_shape");
  auto [window, shape] = read_window(node, x.shape, kernel, node.flag("ceil_mode"));
  limits::check_shape(kernel);
  if (element_count(kernel) > std::max(limits::kWindow, x.size())) {
    throw BadInput("the window {} is larger than the input, and past the limit of {} positions",
                   to_string(kernel), limits::kWindow);
  }
  Pooling pooling{x, std::move(window), std::move(shape)};
  if (!node.is_standard()) pooling.x = without_skipped(node, pooling);
  return pooling;
}

}  // namespace

Operand average_pool(NodeReader& node, const Operand& x) {
  Pooling pooling = read_pooling(node, x);
  if (!node.flag("count_include_pad")) return pooling.emit(node, op::Pool::Average, x.type);
  // ONNX Runtime's own pools divide by the whole kernel, even where ceil_mode overhangs the pads.
  for (size_t i = 0; !node.is_standard() && i < pooling.window.size(); ++i)
    pooling.window[i].pad_end = std::max(pooling.window[i].pad_end, pooling.overhang(i));
  return pooling.emit(node, op::Pool::AverageWithPads, x.type);
}

void read_average_pool(NodeReader& node) { node.output(average_pool(node, node.input(0))); }

void read_max_pool(NodeReader& node) {
  const Operand x = node.input(0);
  const Pooling pooling = read_pooling(node, x);
  const auto index =
      node.flag("storage_order") ? op::Pool::MaxIndexColumnMajor : op::Pool::MaxIndex;
  node.output(pooling.emit(node, op::Pool::Max, x.type));
  if (node.wants_output(1)) node.output(pooling.emit(node, index, Int64), 1);
}

void read_nhwc_max_pool(NodeReader& node) {
  node.output(on_channels_last(node, node.input(0), [&](const Operand& x) {
    return read_pooling(node, x).emit(node, op::Pool::Max, x.type);
  }));
}

void read_global_pool(NodeReader& node, op::Reduce::Kind kind) {
  const Operand x = node.input(0);
  require_rank_at_least(x, 2);
  node.output(reduce(node, kind, x, axes_between(2, x.rank())));
}

}  // namespace exactq::ops
