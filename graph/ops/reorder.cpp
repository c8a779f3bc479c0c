#include <algorithm>

#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

// ONNX Runtime's layouts. Between a ReorderInput and a ReorderOutput it holds channels in blocks
// whose size depends on the CPU, and applies only operators that respect them. Such a tensor is
// read here as having channels first.
namespace exactq::ops {
namespace {

Operand to_channels_first(NodeReader& node, const Operand& x) {
  require_rank_at_least(x, 3);
  std::vector<int> order = axes_between(0, x.rank());
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return transpose(node, x, order);
}

Operand to_channels_last(NodeReader& node, const Operand& x) {
  std::vector<int> order = axes_between(0, x.rank());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return transpose(node, x, order);
}

}  // namespace

Operand on_channels_last(NodeReader& node, const Operand& x,
                         const std::function<Operand(const Operand&)>& apply) {
  return to_channels_last(node, apply(to_channels_first(node, x)));
}

void read_reorder_input(NodeReader& node) {
  const Operand x = node.input(0);
  node.output(node.flag("channels_last") ? to_channels_first(node, x) : x);
}

void read_reorder_output(NodeReader& node) {
  const Operand x = node.input(0);
  require_rank_at_least(x, 3);
  if (node.required<int64_t>("channels") != x.shape[1])
    throw Unsupported("channels that only fill a block are not supported");
  node.output(node.flag("channels_last") ? to_channels_last(node, x) : x);
}

}  // namespace exactq::ops
