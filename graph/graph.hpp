#pragma once

#include <string>
#include <vector>

#include "graph/operators.hpp"
#include "graph/tensor.hpp"

namespace exactq {

using ValueId = int;
using NodeId = int;
inline constexpr int kNone = -1;

struct Value {
  std::string name;  // The model's; "" for a value inside one of the model's nodes.
  DataType type = DataType::Float32;
  Shape shape;
  // A real value is exact mathematics and is never held in a Tensor. Any other is stored.
  bool real = false;
  NodeId producer = kNone;
  Tensor constant;  // Set if the value is stored and known beforehand.
};

// A node with a stored output rounds its exact result once. Integer results wrap.
struct Node {
  Operator op;
  std::vector<ValueId> inputs;
  ValueId output = kNone;
  int origin = kNone;  // The index of the Model's node that this one comes from.
  std::string label;   // That node as messages name it: conv1 (Conv).
};

// A model with static shapes, folded constants, and every rounding explicit.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;       // In topological order.
  std::vector<ValueId> inputs;   // In the order of the Model's.
  std::vector<ValueId> outputs;  // Likewise. All are stored; one may be an input or a constant.
  // Model tensors that are another value under a second name, as after an Identity.
  std::vector<std::pair<std::string, ValueId>> aliases;
  // Why a correct runtime may pick other elements than this graph does; empty if none may.
  std::string_view ambiguity;

  ValueId add_value(Value value);
  // Appends a node and its output.
  ValueId add_node(Node node, Value output);

  const Node& producer(ValueId id) const { return nodes[values[id].producer]; }
};

// Stored tensors by ValueId; one that is not known is empty.
using Tensors = std::vector<Tensor>;

// The graph's constants, and `inputs` in the places of its inputs.
Tensors initial_tensors(const Graph& graph, const std::vector<Tensor>& inputs);

}  // namespace exactq
