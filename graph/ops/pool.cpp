#include "graph/limits.hpp"
#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"
#include "graph/ops/window.hpp"

namespace exactq::ops {
namespace {

PlacedWindow pool_window(NodeReader& node, const Operand& x) {
  require_rank_at_least(x, 3);
  const Shape kernel = node.required<Integers>("kernel_shape");
  PlacedWindow placed = read_window(node, x.shape, kernel, node.flag("ceil_mode"));
  limits::check_shape(kernel);
  if (element_count(kernel) > std::max(limits::kWindow, x.size())) {
    throw BadInput("the window {} is larger than the input, and past the limit of {} positions",
                   to_string(kernel), limits::kWindow);
  }
  return placed;
}

}  // namespace

Operand average_pool(NodeReader& node, const Operand& x) {
  auto [window, shape] = pool_window(node, x);
  const auto kind = node.flag("count_include_pad") ? op::Pool::AverageWithPads : op::Pool::Average;
  return node.emit(op::Pool{kind, std::move(window)}, {x}, x.type, std::move(shape));
}

void read_average_pool(NodeReader& node) {
  node.output(average_pool(node, node.input(0, kFloats)));
}

void read_max_pool(NodeReader& node) {
  const Operand x = node.input(0, kFloats | kBytes);
  const auto [window, shape] = pool_window(node, x);
  const auto index =
      node.flag("storage_order") ? op::Pool::MaxIndexColumnMajor : op::Pool::MaxIndex;
  node.output(node.emit(op::Pool{op::Pool::Max, window}, {x}, x.type, shape));
  if (node.wants_output(1)) node.output(node.emit(op::Pool{index, window}, {x}, Int64, shape), 1);
}

void read_nhwc_max_pool(NodeReader& node) {
  node.output(on_channels_last(node, node.input(0, kBytes), [&](const Operand& x) {
    const auto [window, shape] = pool_window(node, x);
    return node.emit(op::Pool{op::Pool::Max, window}, {x}, x.type, shape);
  }));
}

void read_global_pool(NodeReader& node, op::Reduce::Kind kind) {
  const Operand x = node.input(0, kFloats);
  require_rank_at_least(x, 2);
  node.output(reduce(node, kind, x, axes_between(2, x.rank())));
}

}  // namespace exactq::ops
