#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

int64_t checked_index(int64_t index, int64_t size) {
  if (index < -size || index >= size)
    throw NoMeaning("index {} is out of range for size {}", index, size);
  return index < 0 ? index + size : index;
}

// The result has one axis for all of the indices.
Operand gather_constant(NodeReader& node, const Operand& x, int gathered, const Tensor& indices) {
  Shape shape = x.shape;
  shape[gathered] = indices.size();
  return move_along_axes(node, x, shape, [&](int axis, int64_t position) {
    return axis == gathered ? checked_index(indices.integer_at(position), x.shape[axis]) : position;
  });
}

}  // namespace

void read_gather(NodeReader& node) {
  const Operand x = node.input(0);
  const Operand indices = node.input(1);
  const int axis = checked_axis(node.integer("axis", 0), x.rank());
  Shape shape = without_axes(x.shape, {axis});
  shape.insert(shape.begin() + axis, indices.shape.begin(), indices.shape.end());
  if (!indices.known) return node.output(node.emit(op::Gather{axis}, {x, indices}, x.type, shape));
  Operand result = node.reshape(gather_constant(node, x, axis, node.constant_of(indices)), shape);
  result.unquantized |= indices.unquantized;
  node.output(result);
}

void read_gather_elements(NodeReader& node) {
  const Operand x = node.input(0);
  const Operand indices = node.input(1);
  const int gathered = checked_axis(node.integer("axis", 0), x.rank());
  require_count(indices.rank(), x.rank(), "the indices' shape");
  if (!indices.known) throw Unsupported("indices that are not constant are not supported");
  const Tensor values = node.constant_of(indices);
  const Shape strides = row_major_strides(x.shape);
  const Operand flat = move(node, x, {values.size()}, [&](int /*axis*/, int64_t position) {
    Shape place = coordinates_of(position, indices.shape);
    place[gathered] = values.integer_at(position);
    int64_t offset = 0;
    for (int axis = 0; axis < x.rank(); ++axis)
      offset += checked_index(place[axis], x.shape[axis]) * strides[axis];
    return offset;
  });
  node.output(node.reshape(flat, indices.shape));
}

}  // namespace exactq::ops
