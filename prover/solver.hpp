#pragma once

#include "graph/graph.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::prover {

// Changes elements of the region's integer inputs so that one element of an Integer step takes the
// value `target`, and says whether that worked. `tensors` must hold all of the region's inputs, and
// own those that are not constants, since they are written in place. The step may be built from
// sums, products and movement; it is solved for as if it were linear in its first factors.
bool steer(const Graph& graph, const plan::Plan& plan, plan::Slot slot, int64_t element,
           int64_t target, Tensors& tensors);

}  // namespace exactq::prover
