#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace exactq::prover::pairing {

// By ValueId, the values of which one step is no small error: truths, indices, and what Casts,
// movement and arithmetic make of them.
std::vector<bool> discrete_values(const Graph& graph);

}  // namespace exactq::prover::pairing
