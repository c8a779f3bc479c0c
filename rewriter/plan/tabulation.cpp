#include "rewriter/plan/tabulation.hpp"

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
    // Clip's bounds have to stay scalars.
    const bool is_bound = graph.values[id].shape.empty() &&
                          std::ranges::all_of(sum.scales, [](const Array<Rational>& scale) {
                            return scale.is_scalar() && scale.values.front() == 0;
                          });
    copies[id] = is_bound ? add(op::Affine{{}, sum.offset}, {}, {.real = true})
                          : add(sum, operands, {.shape = shape, .real = true});
  }
  for (const NodeId id : stretch.nodes) {
    const Node& node = graph.nodes[id];
    Value output{.type = graph.values[node.output].type, .real = graph.values[node.output].real};
    std::vector<ValueId> inputs;
    for (const ValueId input : node.inputs) {
      inputs.push_back(copies.at(input));
      output.shape = broadcast(output.shape, table.values[inputs.back()].shape).value();
    }
    copies[node.output] = add(node.op, std::move(inputs), std::move(output));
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
