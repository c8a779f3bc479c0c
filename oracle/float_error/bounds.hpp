#pragma once

#include <map>
#include <vector>

#include "graph/graph.hpp"

// How far an honest evaluation of a graph in floats can be from its exact meaning, and how far it
// typically is. docs/runtimes.md lists what is allowed for.
namespace exactq::oracle {

// Both ends are NaN if any value is possible, as after an overflow.
struct FloatBounds {
  double low;
  double high;

  bool admits(double value) const { return low != low || (low <= value && value <= high); }
};

// What an evaluation may do beside rounding in the graph's own float types.
struct Leeway {
  // Each Q before an output may be this much further off. If there is such a Q, so may the last.
  int64_t steps = 0;
  // The model's nodes that may compute in a coarser type. Int8 quantizes a product's first factor.
  std::map<int, DataType> coarser_types;
  // Its inputs of 16-bit float types may be the roundings of what it really had.
  bool has_wider_inputs = false;
};

// For each element of each stored value in `outputs`, all that an evaluation can give, with sums in
// any order, fused or not. `exact` holds the oracle's tensors.
std::vector<std::vector<FloatBounds>> possible_bounds(const Graph& graph,
                                                      const std::vector<ValueId>& outputs,
                                                      const Tensors& exact, const Leeway& leeway);

struct TypicalError {
  FloatBounds bounds;  // Around the exact value, and what simulated evaluations gave.
  double drift = 0;    // The root mean square of what their earlier layers added to the error.
};

// An estimate, for errors that do not conspire. It leaves indices and truth values as they are.
std::vector<std::vector<TypicalError>> typical_errors(const Graph& graph,
                                                      const std::vector<ValueId>& outputs,
                                                      const Tensors& exact, const Leeway& leeway);

}  // namespace exactq::oracle
