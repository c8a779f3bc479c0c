#pragma once

#include <optional>

#include "graph/graph.hpp"
#include "graph/model.hpp"

namespace exactq::judging {

// ONNX's other reading of Resize: the model with sizes in place of the scales of each one that
// aligns corners. Nothing if it has no such node.
std::optional<Model> with_integer_lengths(const Model& model, const Graph& graph);

}  // namespace exactq::judging
