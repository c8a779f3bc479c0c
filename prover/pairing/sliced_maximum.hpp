#pragma once

#include <optional>

#include "graph/graph.hpp"

namespace exactq::prover::pairing {

// ONNX's MaxPool takes no wide integers, so a lowering writes it as the Max of slices.
struct SlicedMaximum {
  ValueId source;
  op::Window window;  // Of one tap on all axes but one.
  // The constant that the source was padded with. It acts as a pool's padding if it is no larger
  // than any element.
  ValueId fill = kNone;
};

// If the node is the last Max of evenly spaced slices of one tensor, along a spatial axis.
std::optional<SlicedMaximum> as_sliced_maximum(const Graph& graph, const Node& node);

}  // namespace exactq::prover::pairing
