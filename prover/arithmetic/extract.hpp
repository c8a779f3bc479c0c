#pragma once

#include <vector>

#include "prover/arithmetic/site.hpp"

namespace exactq::prover {

// One region as a graph of its own, with the nodes that made its constants. Whatever takes a place
// for each value of a graph then costs the same however large the model is.
struct Extract {
  Graph graph;
  Region region;
  Tensors tensors;
  // The whole graph's numbers for these values and nodes, ascending.
  std::vector<ValueId> values;
  std::vector<NodeId> nodes;

  explicit Extract(const Site& whole);

  Site site() const { return {graph, region, tensors}; }
  ValueId own(ValueId of_whole) const;
};

}  // namespace exactq::prover
