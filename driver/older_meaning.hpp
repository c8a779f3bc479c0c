#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/model.hpp"

namespace exactq {

// For each of the model's outputs, a change of the meaning since `version` that can alter it, in
// the user's words; empty if there is none. `inputs` are those that the graph was made for.
std::vector<std::string> changes_since(int version, const Model& model, const Graph& graph,
                                       const std::vector<Tensor>& inputs);

// The fuzzer of version 1 wrote some nodes that their opset forbids. This spells them validly.
void mend_first_version(Model& model);

}  // namespace exactq
