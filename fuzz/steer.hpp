#pragma once

#include <random>

#include "graph/region.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::fuzz {

bool is_steerable(const Value& input);

struct Steered {
  Tensors tensors;
  int ties = 0;
};

// A copy of `tensors` in which the region's inputs put some elements on or beside a tie.
Steered steered_to_ties(const Graph& graph, const Region& region, const plan::Plan& plan,
                        const Tensors& tensors, std::mt19937_64& random);

}  // namespace exactq::fuzz
