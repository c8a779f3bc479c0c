#pragma once

#include <map>
#include <optional>
#include <vector>

#include "graph/region.hpp"

// Turns a stretch of elementwise operators into a graph that lists its value for every input, for
// the oracle to evaluate. This copies nodes and computes nothing.
namespace exactq::plan {

// The elementwise nodes that end in a value, and the values at which they start.
struct Stretch {
  std::vector<NodeId> nodes;  // In topological order.
  std::vector<ValueId> leaves;
};
Stretch elementwise_stretch(const Graph& graph, ValueId end);

struct Tabulation {
  // One range for each of the table's operands.
  std::vector<Range> operands;
  // Each real leaf, as a sum of the operands.
  std::map<ValueId, op::Affine> sums;
  // Each stored leaf.
  std::map<ValueId, Tensor> constants;
  // A real end is multiplied by this and rounded to int32, ties to even, saturating.
  Array<Rational> factor;

  // The axes after the operands' own, on which the entries differ.
  Shape channel_shape(size_t rank) const;
};

// Its only output has the shape of Table::entries, with all of the channel axes.
Graph tabulation_graph(const Graph& graph, const Stretch& stretch, const Tabulation& tabulation);

}  // namespace exactq::plan
