#pragma once

#include <random>

#include "graph/graph.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::prover {

// Steers up to `count` elements of each Requantize step on to a rounding tie, or as near to one as
// integers come; random inputs almost never get there. Takes `tensors` as steer() does, and returns
// how often it succeeded. A later element may undo an earlier one with which it shares inputs.
int steer_to_ties(const Graph& graph, const plan::Plan& plan, int count, std::mt19937_64& random,
                  Tensors& tensors);

}  // namespace exactq::prover
