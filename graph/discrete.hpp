#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace exactq {

// By ValueId, the values of which one step is another answer, and no small error: truths, indices,
// and what Casts, movement and arithmetic make of them.
std::vector<bool> discrete_values(const Graph& graph);

// The same without the floats that arithmetic made, which a runtime may round in its own way.
std::vector<bool> exact_discrete_values(const Graph& graph);

}  // namespace exactq
