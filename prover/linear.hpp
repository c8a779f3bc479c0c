#pragma once

#include <functional>
#include <map>
#include <optional>

#include "graph/graph.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::prover {

// The position that a tap reads for an output position, if it is inside the input.
std::optional<int64_t> tapped(const op::WindowAxis& window, int64_t output, int64_t tap,
                              int64_t length, bool transposed);

// Calls visit(tap, position) for the taps inside one channel of the input, both row-major.
void for_each_tap(const op::Window& window, const Shape& input, const Shape& output_coordinates,
                  bool transposed, const std::function<void(int64_t, int64_t)>& visit);

// One element of an Integer step, around the present inputs.
struct LinearElement {
  int64_t value = 0;
  // By how much it grows with each element of an input that is free to change.
  std::map<std::pair<ValueId, int64_t>, int64_t> slopes;
};

// Nothing if a step on the way is no sum, product or movement.
std::optional<LinearElement> linearize(const Graph& graph, const plan::Plan& plan,
                                       const Tensors& tensors, plan::Slot slot, int64_t element);

}  // namespace exactq::prover
