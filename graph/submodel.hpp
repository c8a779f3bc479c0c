#pragma once

#include <vector>

#include "graph/graph.hpp"
#include "graph/model.hpp"

namespace exactq {

// With the value's name, type and static shape.
Port port_of(const Value& value);

// The model's own nodes that compute `outputs` from `inputs` and constants. `graph` is the resolved
// model, and all of these values are stored and named. Shapes that the nodes read become constants.
Model submodel(const Model& model, const Graph& graph, const std::vector<ValueId>& inputs,
               const std::vector<ValueId>& outputs);

}  // namespace exactq
