#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {

Operand concat(NodeReader& node, const std::vector<Operand>& parts) {
  const Operand& first = parts.front();
  const int axis = checked_axis(node.required<int64_t>("axis"), first.rank());
  if (parts.size() == 1) return first;
  Shape shape = first.shape;
  shape[axis] = 0;
  for (const Operand& part : parts) {
    if (part.rank() != first.rank() ||
        with_unit_axes(part.shape, {axis}) != with_unit_axes(shape, {axis})) {
      throw BadInput("cannot join {} and {} along axis {}", to_string(first.shape),
                     to_string(part.shape), axis);
    }
    shape[axis] += part.shape[axis];
  }
  return node.emit(op::Concat{axis}, {parts.begin(), parts.end()}, first.type, shape);
}

void read_concat(NodeReader& node) { node.output(concat(node, node.all_inputs())); }

}  // namespace exactq::ops
