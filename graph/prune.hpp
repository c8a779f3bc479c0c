#pragma once

#include "graph/model.hpp"

namespace exactq {

// Removes the nodes, initializers and opsets that no output needs.
void drop_unused(Model& model);

}  // namespace exactq
