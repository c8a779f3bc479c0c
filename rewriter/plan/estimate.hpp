#pragma once

#include <vector>

#include "rewriter/plan/plan.hpp"

namespace exactq::plan {

// Chooses the precision, and sets each channel's estimate from its rationals, for operands within
// `ranges`. The prover checks the margins by its own derivation.
void fill_estimates(Requantize& requantize, const std::vector<Range>& ranges);

}  // namespace exactq::plan
