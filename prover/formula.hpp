#pragma once

#include "rewriter/plan/formula.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::prover {

// Whether the two give the same code for all operands within `ranges`.
bool channel_holds(const plan::Requantize::Channel& right, const plan::Formula::Channel& fitted,
                   const std::vector<Range>& ranges);

// Whether the formula gives the codes of the Requantize step at `slot`, for all operands within
// their ranges, and keeps its word about its size.
bool formula_holds(const plan::Plan& plan, plan::Slot slot, const plan::Formula& formula);

}  // namespace exactq::prover
