#include <algorithm>

#include "graph/limits.hpp"
#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

bool keeps_order(const op::Move& op, const Shape& shape) {
  const Shape strides = row_major_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (int64_t position = 0; position < shape[axis]; ++position) {
      if (op.offsets[axis][position] != position * strides[axis]) return false;
    }
  }
  return true;
}

}  // namespace

Operand move(NodeReader& node, const Operand& x, Shape shape, const OffsetRule& offset,
             const Operand& fill) {
  limits::check_shape(shape);
  for (const int64_t size : shape) node.reserve_tensor(Int64, {size});
  op::Move op;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Integers& offsets = op.offsets.emplace_back(shape[axis]);
    for (int64_t position = 0; position < shape[axis]; ++position)
      offsets[position] = offset(axis, position);
  }
  // A real fill makes the output real, even where no element takes it.
  if (element_count(shape) == x.size() && (x.real || !fill.real) && keeps_order(op, shape)) {
    return node.reshape(x, std::move(shape));
  }
  return node.emit(std::move(op), {x, fill}, x.type, std::move(shape));
}

Operand move_along_axes(NodeReader& node, const Operand& x, Shape shape, const OffsetRule& source,
                        const Operand& fill) {
  const Shape strides = row_major_strides(x.shape);
  const auto offset = [&](int axis, int64_t position) {
    const int64_t from = source(axis, position);
    return from == op::Move::kFill ? from : from * strides[axis];
  };
  return move(node, x, std::move(shape), offset, fill);
}

Operand transpose(NodeReader& node, const Operand& x, const std::vector<int>& order) {
  const Shape strides = row_major_strides(x.shape);
  Shape shape;
  for (const int axis : order) shape.push_back(x.shape[axis]);
  return move(node, x, shape,
              [&](int axis, int64_t position) { return position * strides[order[axis]]; });
}

Operand expand(NodeReader& node, const Operand& x, const Shape& shape) {
  if (shape == x.shape) return x;
  const Shape strides = broadcast_strides(x.shape, shape);
  return move(node, x, shape, [&](int axis, int64_t position) { return position * strides[axis]; });
}

void read_transpose(NodeReader& node) {
  const Operand x = node.input(0);
  std::vector<int> order = axes_between(0, x.rank());
  std::ranges::reverse(order);
  if (const auto given = node.attribute<Integers>("perm")) {
    for (const int64_t axis : *given) checked_size(axis, 0, "an axis in perm");
    order = checked_axes(*given, x.rank());
  }
  require_count(order.size(), x.rank(), "perm");
  node.output(transpose(node, x, order));
}

void read_expand(NodeReader& node) {
  const Operand x = node.input(0);
  node.output(expand(node, x, checked_broadcast(x.shape, node.integer_input(1))));
}

void read_tile(NodeReader& node) {
  const Operand x = node.input(0);
  const Integers repeats = node.integer_input(1);
  require_count(repeats.size(), x.rank(), "repeats");
  Shape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis)
    shape[axis] *= checked_size(repeats[axis], 0, "a repeat");
  node.output(move_along_axes(
      node, x, shape, [&](int axis, int64_t position) { return position % x.shape[axis]; }));
}

}  // namespace exactq::ops
