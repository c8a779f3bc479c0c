#pragma once

#include <vector>

#include "rewriter/plan/formula.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::exporter {

// A formula that gives the step's codes for all operands within `ranges`.
plan::Formula fit_formula(const plan::Requantize& step, const std::vector<Range>& ranges);

}  // namespace exactq::exporter
