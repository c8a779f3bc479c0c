#pragma once

#include "graph/model.hpp"

namespace exactq::io {

// Puts the nodes in topological order; nodes that are in order stay so. Throws BadInput for a
// cycle, and for a name that is defined twice or not at all.
void sort_nodes(Model& model);

}  // namespace exactq::io
