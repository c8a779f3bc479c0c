#pragma once

#include <string_view>

#include "graph/error.hpp"
#include "graph/graph.hpp"

namespace exactq::oracle {

// A node, with the stored tensors that it is evaluated on.
struct Site {
  const Graph& graph;
  const Tensors& tensors;
  const Node& node;

  int input_count() const { return static_cast<int>(node.inputs.size()); }
  const Value& input(int k) const { return graph.values[node.inputs[k]]; }
  const Shape& shape(int k) const { return input(k).shape; }
  const Value& output() const { return graph.values[node.output]; }
  Site producer(int k) const { return {graph, tensors, graph.producer(node.inputs[k])}; }

  // For a stored input.
  const Tensor& tensor(int k) const {
    const auto id = static_cast<size_t>(node.inputs[k]);
    return id < tensors.size() && tensors[id] ? tensors[id] : input(k).constant;
  }

  bool reads_real() const {
    return std::ranges::any_of(node.inputs, [&](ValueId id) { return graph.values[id].real; });
  }

  template <class Op>
  const Op* as() const {
    return std::get_if<Op>(&node.op);
  }

  [[noreturn]] void has_no_meaning(std::string_view cause) const {
    throw NoMeaning("{}: {}", node.label, cause);
  }
};

}  // namespace exactq::oracle
