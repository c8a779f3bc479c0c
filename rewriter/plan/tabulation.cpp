#include "rewriter/plan/tabulation.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace exactq::plan {
namespace {

ValueId add_constant(Graph& graph, const Tensor& tensor) {
  return graph.add_value({.type = tensor.type(), .shape = tensor.shape(), .constant = tensor});
}

Tensor every_integer(Range range, size_t axis, size_t rank) {
  Shape shape(rank, 1);
  shape[axis] = range.high - range.low + 1;
  std::vector<int64_t> values(shape[axis]);
  std::iota(values.begin(), values.end(), range.low);
  return Tensor::of_integers(DataType::Int64, shape, values);
}

}  // namespace

Stretch elementwise_stretch(const Graph& graph, ValueId end) {
  std::set<NodeId, std::greater<>> nodes{graph.values[end].producer};
  std::set<ValueId> leaves;
  for (const NodeId node : nodes) {
    for (const ValueId input : graph.nodes[node].inputs) {
      if (graph.values[input].real && is_elementwise(graph.producer(input).op) &&
          !std::holds_alternative<op::Affine>(graph.producer(input).op)) {
        nodes.insert(graph.values[input].producer);
      } else {
        leaves.insert(input);
      }
    }
  }
  return {{nodes.rbegin(), nodes.rend()}, {leaves.begin(), leaves.end()}};
}

Shape Tabulation::channel_shape(size_t rank) const {
  Shape shape = with_rank(factor.shape, rank);
  const auto include = [&](const Shape& other) { shape = broadcast(shape, other).value(); };
  for (const auto& [id, tensor] : constants) include(tensor.shape());
  for (const auto& [id, sum] : sums) {
    include(sum.offset.shape);
    for (const Array<Rational>& scale : sum.scales) include(scale.shape);
  }
  return shape;
}

Graph tabulation_graph(const Graph& graph, const Stretch& stretch, const Tabulation& tabulation) {
  const Node& last = graph.nodes[stretch.nodes.back()];
  const Value& end = graph.values[last.output];
  const Shape channels = tabulation.channel_shape(end.shape.size());

  Graph table;
  Shape shape;
  std::vector<ValueId> operands;
  for (const Range range : tabulation.operands) {
    operands.push_back(add_constant(
        table, every_integer(range, shape.size(), tabulation.operands.size() + channels.size())));
    shape.push_back(range.high - range.low + 1);
  }
  shape.insert(shape.end(), channels.begin(), channels.end());

  const auto add = [&](Operator op, std::vector<ValueId> inputs, Value output) {
    return table.add_node({.op = std::move(op), .inputs = std::move(inputs), .label = last.label},
                          std::move(output));
  };
  std::map<ValueId, ValueId> copies;
  for (const auto& [id, tensor] : tabulation.constants) copies[id] = add_constant(table, tensor);
  for (const auto& [id, sum] : tabulation.sums) {
    // A fixed leaf, such as a dequantized gain, keeps its own shape. The last Mul spreads it.
    const bool is_fixed =
        end.real && std::ranges::count(sum.scales, Array<Rational>()) == std::ssize(sum.scales);
    copies[id] =
        is_fixed ? add(op::Affine{{}, sum.offset}, {}, {.shape = sum.offset.shape, .real = true})
                 : add(sum, operands, {.shape = shape, .real = true});
  }
  const auto add_elementwise = [&](Operator op, std::vector<ValueId> inputs, const Value& like) {
    Value output{.type = like.type, .real = like.real};
    for (const ValueId input : inputs)
      output.shape = broadcast(output.shape, table.values[input].shape).value();
    return add(std::move(op), std::move(inputs), std::move(output));
  };
  for (const NodeId id : stretch.nodes) {
    const Node& node = graph.nodes[id];
    const Value& output = graph.values[node.output];
    std::vector<ValueId> inputs;
    for (const ValueId input : node.inputs) inputs.push_back(copies.at(input));
    if (std::holds_alternative<op::Clip>(node.op)) {
      // Clip takes scalar bounds, but here they can vary from entry to entry.
      const ValueId raised =
          add_elementwise(op::Binary{op::Binary::Max}, {inputs[0], inputs[1]}, output);
      copies[node.output] =
          add_elementwise(op::Binary{op::Binary::Min}, {raised, inputs[2]}, output);
    } else {
      copies[node.output] = add_elementwise(node.op, std::move(inputs), output);
    }
  }

  ValueId result = copies.at(last.output);
  if (end.real) {
    const ValueId factor = add(op::Affine{{}, tabulation.factor}, {},
                               {.shape = tabulation.factor.shape, .real = true});
    const ValueId scaled =
        add(op::Binary{op::Binary::Mul}, {result, factor}, {.shape = shape, .real = true});
    const ValueId one = add_constant(table, Tensor::of_reals(DataType::Float32, {}, {1}));
    const ValueId zero = add_constant(table, Tensor::zeros(DataType::Int32, {}));
    result = add(op::Quantize{}, {scaled, one, zero}, {.type = DataType::Int32, .shape = shape});
  }
  table.outputs = {result};
  return table;
}

}  // namespace exactq::plan
