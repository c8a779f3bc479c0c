#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

// Before opset 13, the axes from `axis` on count as one.
bool softmax_flattens(int64_t opset) { return opset < 13; }

}  // namespace

Operand softmax(NodeReader& node, const Operand& x, int64_t opset, int64_t default_axis,
                bool logarithm) {
  const int axis = checked_axis(node.integer("axis", default_axis), x.rank());
  const int end = softmax_flattens(opset) ? x.rank() : axis + 1;
  return node.emit(op::Softmax{axis, end, logarithm}, {x}, x.type, x.shape);
}

void read_softmax(NodeReader& node, bool logarithm) {
  const int64_t default_axis = softmax_flattens(node.opset()) ? 1 : -1;
  node.output(softmax(node, node.input(0), node.opset(), default_axis, logarithm));
}

}  // namespace exactq::ops
