#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;

// A list with one entry for each channel of x, shaped to broadcast against x.
Operand channel_input(NodeReader& node, size_t index, const Operand& x, std::string_view what) {
  const Operand list = node.input(index);
  require_shape(list, {x.rank() > 1 ? x.shape[1] : 1}, what);
  Shape shape = list.shape;
  if (x.rank() > 2) shape.resize(x.rank() - 1, 1);
  return node.reshape(list, shape);
}

Operand exact_mean(NodeReader& node, const Operand& x, const std::vector<int>& axes) {
  return node.emit_as(true, op::Reduce{op::Reduce::Mean, axes}, {x}, x.type,
                      with_unit_axes(x.shape, axes));
}

Operand exact_variance(NodeReader& node, const Operand& x, const std::vector<int>& axes) {
  const Operand deviation = exact_binary(node, op::Binary::Sub, x, exact_mean(node, x, axes));
  return exact_mean(node, exact_binary(node, op::Binary::Mul, deviation, deviation), axes);
}

void output_statistic(NodeReader& node, Operand statistic, size_t index) {
  statistic.unquantized = true;
  node.output(statistic, index);
}

// current + (previous - current) * momentum, where `previous` is the input `index`.
Operand running_statistic(NodeReader& node, const Operand& x, const Operand& current, size_t index,
                          float momentum) {
  const Operand previous = node.input(index);
  const Operand list = node.reshape(current, previous.shape);
  const Operand gap = exact_binary(node, op::Binary::Sub, previous, list);
  const Operand kept = exact_binary(node, op::Binary::Mul, gap, node.filled(Float32, {}, momentum));
  return node.emit_as(x.real || previous.real, op::Binary{op::Binary::Add}, {list, kept},
                      previous.type, previous.shape);
}

Operand inverse_deviation(NodeReader& node, const Operand& x, const op::Normalize& op,
                          DataType type) {
  const Operand variance = exact_variance(node, x, op.axes);
  const Operand padded =
      exact_binary(node, op::Binary::Add, variance, node.filled(Float32, {}, op.epsilon));
  const Operand root = unary(node, op::Unary::Sqrt, padded);
  return node.emit_as(x.real, op::Unary{op::Unary::Reciprocal}, {root}, type, root.shape);
}

}  // namespace

void read_batch_normalization(NodeReader& node) {
  const Operand x = node.input(0);
  require_rank_at_least(x, 1);
  const Operand gain = channel_input(node, 1, x, "scale");
  const Operand bias = channel_input(node, 2, x, "bias");
  const Operand mean = channel_input(node, 3, x, "mean");
  const Operand variance = channel_input(node, 4, x, "variance");
  const float epsilon = node.real("epsilon", kDefaultEpsilon);
  const float momentum = node.real("momentum", 0.9F);
  if (node.opset() < 14 && node.wants_output(1))
    throw Unsupported("training before opset 14 is not supported");
  if (!node.flag("training_mode")) {
    return node.output(
        node.emit(op::BatchNormalize{epsilon}, {x, gain, bias, mean, variance}, x.type, x.shape));
  }

  std::vector<int> axes = axes_between(0, x.rank());
  std::erase(axes, 1);
  node.output(node.emit(op::Normalize{axes, epsilon}, {x, gain, bias}, x.type, x.shape));
  if (node.wants_output(1)) {
    output_statistic(node, running_statistic(node, x, exact_mean(node, x, axes), 3, momentum), 1);
  }
  if (node.wants_output(2)) {
    output_statistic(node, running_statistic(node, x, exact_variance(node, x, axes), 4, momentum),
                     2);
  }
}

void read_instance_normalization(NodeReader& node) {
  const Operand x = node.input(0);
  require_rank_at_least(x, 3);
  const Operand gain = channel_input(node, 1, x, "scale");
  const Operand bias = channel_input(node, 2, x, "bias");
  const op::Normalize op{axes_between(2, x.rank()), node.real("epsilon", kDefaultEpsilon)};
  node.output(node.emit(op, {x, gain, bias}, x.type, x.shape));
}

void read_layer_normalization(NodeReader& node) {
  const Operand x = node.input(0);
  const Operand gain = node.input(1, {x.type});
  Operand bias = node.optional_input(2);
  if (!bias) bias = node.filled(x.type, {}, 0);
  require_broadcasts_to(gain, x.shape, "scale");
  require_broadcasts_to(bias, x.shape, "bias");
  const op::Normalize op{axes_between(checked_axis(node.integer("axis", -1), x.rank()), x.rank()),
                         node.real("epsilon", kDefaultEpsilon)};
  const DataType statistics_type = node.data_type("stash_type", kFloats).value_or(Float32);

  node.output(node.emit(op, {x, gain, bias}, x.type, x.shape));
  if (node.wants_output(1)) {
    const Operand mean = node.emit(op::Reduce{op::Reduce::Mean, op.axes}, {x}, statistics_type,
                                   with_unit_axes(x.shape, op.axes));
    output_statistic(node, mean, 1);
  }
  if (node.wants_output(2))
    output_statistic(node, inverse_deviation(node, x, op, statistics_type), 2);
}

}  // namespace exactq::ops
