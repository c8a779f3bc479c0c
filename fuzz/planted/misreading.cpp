#include "fuzz/planted/misreading.hpp"

#include <map>

namespace exactq::fuzz::planted {

Tensor Misreading::run(const Graph& graph, const Region& region, const Tensors& tensors,
                       Edit edit) {
  Misreading copy(graph, tensors);
  std::map<ValueId, ValueId> copies;
  bool is_changed = false;
  for (const NodeId id : region.nodes) {
    Node node = graph.nodes[id];
    for (ValueId& input : node.inputs) input = copies.try_emplace(input, input).first->second;
    is_changed |= edit(copy, node);
    copies[node.output] = copy.add(node.op, node.inputs, graph.values[node.output]);
  }
  return is_changed ? copy.run_from(static_cast<NodeId>(graph.nodes.size())) : Tensor();
}

Tensor Misreading::tensor(ValueId id) const {
  return graph_.values[id].constant ? graph_.values[id].constant : tensors_[id];
}

ValueId Misreading::constant(const Tensor& tensor) {
  return graph_.add_value({.type = tensor.type(), .shape = tensor.shape(), .constant = tensor});
}

ValueId Misreading::add(Operator op, std::vector<ValueId> inputs, Value output) {
  output.constant = {};
  return graph_.add_node({std::move(op), std::move(inputs)}, std::move(output));
}

// A fault may have added stored values, each of which ends a region.
Tensor Misreading::run_from(NodeId first) {
  tensors_.resize(graph_.values.size());
  for (const Node& node : std::span(graph_.nodes).subspan(first)) {
    if (graph_.values[node.output].real) continue;
    const Region region = region_of(graph_, node.output);
    Program alone(graph_, region, lower_region(graph_, region, tensors_).plan);
    tensors_[node.output] = alone.make_engine(best_isa())->run_stage(0, tensors_);
  }
  return tensors_[graph_.nodes.back().output];
}

}  // namespace exactq::fuzz::planted
