#include <algorithm>

#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

// The mean of integers truncates, as their Div does.
Operand integer_mean(NodeReader& node, const Operand& x, const std::vector<int>& axes) {
  const Operand total = reduce(node, op::Reduce::Sum, x, axes);
  int64_t count = 1;
  for (const int axis : axes) count *= x.shape[axis];
  return binary(node, op::Binary::Div, total, node.filled(x.type, {}, static_cast<double>(count)));
}

Operand keep_or_drop(NodeReader& node, const Operand& reduced, const std::vector<int>& axes) {
  return node.flag("keepdims", true) ? reduced
                                     : node.reshape(reduced, without_axes(reduced.shape, axes));
}

}  // namespace

Operand reduce(NodeReader& node, op::Reduce::Kind kind, const Operand& x, std::vector<int> axes) {
  if (axes.empty()) return x;
  if (kind == op::Reduce::Mean && is_integer(x.type)) return integer_mean(node, x, axes);
  std::ranges::sort(axes);
  return node.emit(op::Reduce{kind, axes}, {x}, x.type, with_unit_axes(x.shape, axes));
}

void read_reduce(NodeReader& node, op::Reduce::Kind kind) {
  const Operand x = node.input(0);
  const Integers given =
      node.attribute_or_input("axes", 1, kind == op::Reduce::Sum ? 13 : 18).value_or(Integers());
  const bool none_means_none = node.flag("noop_with_empty_axes");
  const std::vector<int> axes =
      given.empty() && !none_means_none ? axes_between(0, x.rank()) : checked_axes(given, x.rank());
  node.output(keep_or_drop(node, reduce(node, kind, x, axes), axes));
}

void read_arg_extreme(NodeReader& node, bool largest) {
  const Operand x = node.input(0);
  const int axis = checked_axis(node.integer("axis", 0), x.rank());
  if (x.shape[axis] == 0) throw BadInput("axis {} is empty", axis);
  const op::TopK op{op::TopK::Indices, axis, 1, largest, node.flag("select_last_index")};
  node.output(
      keep_or_drop(node, node.emit(op, {x}, Int64, with_unit_axes(x.shape, {axis})), {axis}));
}

void read_top_k(NodeReader& node) {
  const Operand x = node.input(0);
  const int axis = checked_axis(node.integer("axis", -1), x.rank());
  const Integers count = node.integer_input(1);
  require_count(count.size(), 1, "K");
  if (count[0] < 0 || count[0] > x.shape[axis]) {
    throw BadInput("K is {}, but axis {} has size {}", count[0], axis, x.shape[axis]);
  }
  // A K that is computed from the data may come to zero, and runtimes take that.
  if (count[0] == 0 && node.input(1).known) throw BadInput("K is 0, and must be positive");
  // Without `sorted` any order is right, the sorted one included.
  node.flag("sorted", true);
  Shape shape = x.shape;
  shape[axis] = count[0];
  op::TopK op{op::TopK::Values, axis, count[0], node.flag("largest", true)};
  node.output(node.emit(op, {x}, x.type, shape));
  op.kind = op::TopK::Indices;
  node.output(node.emit(op, {x}, Int64, shape), 1);
}

}  // namespace exactq::ops
