#include "graph/graph.hpp"

namespace exactq {

ValueId Graph::add_value(Value value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size() - 1);
}

ValueId Graph::add_node(Node node, Value output) {
  output.producer = static_cast<NodeId>(nodes.size());
  node.output = add_value(std::move(output));
  return nodes.emplace_back(std::move(node)).output;
}

Tensors initial_tensors(const Graph& graph, const std::vector<Tensor>& inputs) {
  Tensors tensors;
  tensors.reserve(graph.values.size());
  for (const Value& value : graph.values) tensors.push_back(value.constant);
  for (size_t i = 0; i < inputs.size(); ++i) tensors[graph.inputs[i]] = inputs[i];
  return tensors;
}

}  // namespace exactq
