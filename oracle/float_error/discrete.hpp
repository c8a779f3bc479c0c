#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace exactq::oracle {

// By ValueId: whether a value holds indices or truth values, in whichever type. The neighbour of
// such a value is another answer, and no rounding of it.
std::vector<bool> discrete_values(const Graph& graph);

}  // namespace exactq::oracle
