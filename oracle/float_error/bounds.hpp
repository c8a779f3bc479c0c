#pragma once

#include <vector>

#include "graph/graph.hpp"

// The forward error bound of floating point: how far an honest evaluation of a graph can be from
// its exact meaning. docs/runtimes.md lists what is allowed for.
namespace exactq::oracle {

// Both ends are NaN if any value is possible, as after an overflow.
struct FloatBounds {
  double low;
  double high;

  bool admits(double value) const { return low != low || (low <= value && value <= high); }
};

// For each element of the stored value `output`, all that an evaluation in the graph's own float
// types can give, with sums in any order, fused or not. `exact` holds the oracle's tensors.
//
// Each Q before the output may be `steps` further off. If there is such a Q, so may the last.
std::vector<FloatBounds> float_bounds(const Graph& graph, ValueId output, const Tensors& exact,
                                      int64_t steps);

}  // namespace exactq::oracle
