#pragma once

#include "graph/region.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::prover {

// Checks that the plan is well formed, and that no input can take an integer step out of its
// stated range, which is what lets an engine choose widths that never wrap. Throws Unproved.
void check_steps(const Graph& graph, const Region& region, const plan::Plan& plan);

}  // namespace exactq::prover
