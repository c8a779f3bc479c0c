#pragma once

#include <map>
#include <optional>

#include "graph/graph.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::prover {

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
