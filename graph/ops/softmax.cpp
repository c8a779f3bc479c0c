#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {

Operand softmax(NodeReader& node, const Operand& x, int64_t opset, bool logarithm) {
  // Before opset 13, the axes from `axis` on count as one.
  const bool flattens = opset < 13;
  const int axis = checked_axis(node.integer("axis", flattens ? 1 : -1), x.rank());
  return node.emit(op::Softmax{axis, flattens ? x.rank() : axis + 1, logarithm}, {x}, x.type,
                   x.shape);
}

void read_softmax(NodeReader& node, bool logarithm) {
  node.output(softmax(node, node.input(0, kFloats), node.opset(), logarithm));
}

}  // namespace exactq::ops
