#pragma once

#include <string>

#include "graph/region.hpp"

namespace exactq::prover {

// Thrown where a region, or a target's way with it, is outside what is modelled here.
struct NotKnown {
  std::string reason;
};
inline void known_if(bool holds, const char* otherwise) {
  if (!holds) throw NotKnown{otherwise};
}

// A region, with such of its inputs as are at hand.
struct Site {
  const Graph& graph;
  const Region& region;
  const Tensors& tensors;

  const Value& value(ValueId id) const { return graph.values[id]; }
  const Node& last_node() const { return graph.producer(region.output); }

  // Empty if it is neither a constant nor at hand.
  Tensor tensor(ValueId id) const {
    return value(id).constant || id >= std::ssize(tensors) ? value(id).constant : tensors[id];
  }

  // The operator that makes a value, if it is an Op.
  template <class Op>
  const Op* made_by(ValueId id) const {
    return value(id).producer == kNone ? nullptr : std::get_if<Op>(&graph.producer(id).op);
  }
};

template <class Op>
bool is_kind(const Node& node, typename Op::Kind kind) {
  const Op* op = std::get_if<Op>(&node.op);
  return op != nullptr && op->kind == kind;
}

}  // namespace exactq::prover
