#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"
#include "graph/ops/window.hpp"

namespace exactq::ops {
namespace {

Operand convolve(NodeReader& node, const Operand& x, const Operand& weights, const Operand& bias,
                 bool transposed) {
  require_rank_at_least(x, 3);
  require_count(weights.rank(), x.rank(), "the weights' shape");
  const int64_t groups = checked_size(node.integer("group", 1), 1, "group");
  const int64_t inputs = transposed ? weights.shape[0] : weights.shape[1] * groups;
  const int64_t outputs = transposed ? weights.shape[1] * groups : weights.shape[0];
  if (inputs != x.shape[1] || weights.shape[0] % groups != 0) {
    throw BadInput("the weights {} do not fit the input {} with group = {}",
                   to_string(weights.shape), to_string(x.shape), groups);
  }
  if (bias) require_shape(bias, {outputs}, "bias");
  const Shape kernel(weights.shape.begin() + 2, weights.shape.end());
  if (const auto stated = node.attribute<Integers>("kernel_shape"); stated && *stated != kernel) {
    throw BadInput("kernel_shape is {}, but the weights are {}", to_string(*stated),
                   to_string(weights.shape));
  }
  auto [window, shape] = transposed ? read_transposed_window(node, x.shape, kernel)
                                    : read_window(node, x.shape, kernel, false);
  shape[1] = outputs;
  return node.emit(op::Conv{std::move(window), groups, transposed}, {x, weights, bias}, x.type,
                   std::move(shape));
}

}  // namespace

Operand conv(NodeReader& node, const Operand& x, const Operand& weights, const Operand& bias) {
  return convolve(node, x, weights, bias, false);
}

void read_conv(NodeReader& node, bool transposed) {
  const Operand x = factor(node, node.input(0));
  const Operand weights = factor(node, node.input(1));
  const Operand bias = factor(node, node.optional_input(2));
  node.output(convolve(node, x, weights, bias, transposed));
}

}  // namespace exactq::ops
