#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

// The codes at `index`, dequantized by the scale and the zero point that follow them.
Operand dequantized_input(NodeReader& node, size_t index) {
  const Operand codes = node.input(index);
  return dequantize(node, codes, parameter_inputs(node, index + 1));
}

Operand quantized_by_inputs(NodeReader& node, const Operand& x, size_t index, DataType type) {
  return quantize(node, x, parameter_inputs(node, index), type);
}

// For the inputs (x, scale, zero point, output scale, output zero point).
void read_one_operand(NodeReader& node, const std::function<Operand(const Operand&)>& apply,
                      bool channels_last = false) {
  const auto on_codes = [&](const Operand& codes) {
    const Operand x = dequantize(node, codes, parameter_inputs(node, 1));
    return quantized_by_inputs(node, apply(x), 3, codes.type);
  };
  const Operand codes = node.input(0);
  node.output(channels_last ? on_channels_last(node, codes, on_codes) : on_codes(codes));
}

}  // namespace

void read_qlinear_unary(NodeReader& node, op::Unary::Kind kind) {
  read_one_operand(node, [&](const Operand& x) { return unary(node, kind, x); });
}

void read_qlinear_softmax(NodeReader& node) {
  const auto opset = node.required<int64_t>("opset");
  read_one_operand(node, [&](const Operand& x) { return softmax(node, x, opset, -1, false); });
}

void read_qlinear_average_pool(NodeReader& node) {
  read_one_operand(
      node, [&](const Operand& x) { return average_pool(node, x); }, node.flag("channels_last"));
}

void read_qlinear_global_average_pool(NodeReader& node) {
  read_one_operand(node, [&](const Operand& x) {
    require_rank_at_least(x, 3);
    const int first = node.flag("channels_last") ? 1 : 2;
    return reduce(node, op::Reduce::Mean, x, axes_between(first, first + x.rank() - 2));
  });
}

void read_qlinear_binary(NodeReader& node, op::Binary::Kind kind) {
  const DataType type = node.input(0).type;
  const Operand a = dequantized_input(node, 0);
  const Operand b = dequantized_input(node, 3);
  node.output(quantized_by_inputs(node, binary(node, kind, a, b), 6, type));
}

void read_qlinear_where(NodeReader& node) {
  const Operand condition = node.input(0);
  const DataType type = node.input(1).type;
  const Operand a = dequantized_input(node, 1);
  const Operand b = dequantized_input(node, 4);
  node.output(quantized_by_inputs(node, where(node, condition, a, b), 7, type));
}

void read_qlinear_concat(NodeReader& node) {
  const DataType type = node.input(2).type;
  std::vector<Operand> parts;
  for (size_t index = 2; index < node.input_count(); index += 3) {
    node.input(index + 2);  // Each part needs its zero point.
    parts.push_back(dequantized_input(node, index));
  }
  node.output(quantized_by_inputs(node, concat(node, parts), 0, type));
}

}  // namespace exactq::ops
