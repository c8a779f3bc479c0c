#pragma once

#include <functional>
#include <vector>

#include "graph/graph.hpp"

namespace exactq {

// All that lies between a stored value and the nearest stored values above it. Regions can share
// nodes, since a real value can have several consumers.
struct Region {
  ValueId output = kNone;
  std::vector<NodeId> nodes;    // In topological order; the last makes the output.
  std::vector<ValueId> inputs;  // Stored, constants included; ascending.
};

Region region_of(const Graph& graph, ValueId stored);

// The regions that `wanted` needs at run time, in an order in which they can run.
std::vector<Region> regions_for(const Graph& graph, const std::vector<ValueId>& wanted);
inline std::vector<Region> regions_of(const Graph& graph) {
  return regions_for(graph, graph.outputs);
}

// The exact output of a region, given its inputs; constants need not be among the tensors. This is
// how parts that must not link the oracle get an exact value.
using ExactEvaluator = std::function<Tensor(const Graph&, const Region&, const Tensors&)>;

}  // namespace exactq
