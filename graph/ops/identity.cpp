#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {

void read_identity(NodeReader& node) { node.output(node.input(0)); }

void read_dropout(NodeReader& node) {
  const Operand x = node.input(0);
  // The ratio and the seed matter only in training.
  if (node.opset() < 12) {
    node.attribute<float>("ratio");
  } else {
    node.attribute<int64_t>("seed");
    node.optional_input(1);
    const Operand training = node.optional_input(2);
    if (training && node.value_of(as_scalar(node, training, "training_mode")).integer_at(0) != 0) {
      throw Unsupported("training_mode is not supported");
    }
  }
  node.output(x);
  if (node.wants_output(1))
    node.output(node.filled(node.opset() < 10 ? x.type : Bool, x.shape, 1), 1);
}

}  // namespace exactq::ops
