#pragma once

#include "driver/program.hpp"

namespace exactq::fuzz::planted {

// A copy of a region, in which a fault may change each node and add others before it.
class Misreading {
 public:
  // Says whether it changed the node.
  using Edit = bool (*)(Misreading&, Node&);

  // Lowers the edited region and runs it on the engine. Empty if nothing was changed.
  static Tensor run(const Graph& graph, const Region& region, const Tensors& tensors, Edit edit);

  Value value(ValueId id) const { return graph_.values[id]; }
  Tensor tensor(ValueId id) const;

  // The node that makes a value, if it has that operator.
  template <class Op>
  std::optional<Node> producer(ValueId id) const {
    if (graph_.values[id].producer == kNone || !std::holds_alternative<Op>(graph_.producer(id).op))
      return std::nullopt;
    return graph_.producer(id);
  }

  ValueId constant(const Tensor& tensor);
  ValueId add(Operator op, std::vector<ValueId> inputs, Value output);

 private:
  Misreading(Graph graph, Tensors tensors)
      : graph_(std::move(graph)), tensors_(std::move(tensors)) {}

  Tensor run_from(NodeId first);

  Graph graph_;
  Tensors tensors_;
};

}  // namespace exactq::fuzz::planted
