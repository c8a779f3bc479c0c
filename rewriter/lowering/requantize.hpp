#pragma once

#include "rewriter/lowering/grid.hpp"

namespace exactq::rewriter {

// The codes of a form on a grid. Where nothing rounds or saturates, that costs only a Shift.
Slot requantize(PlanBuilder& steps, const Form& form, const Grid& grid, const Shape& shape);

// The same, always as a Requantize step.
Slot add_requantize(PlanBuilder& steps, const Form& form, const Grid& grid, const Shape& shape);

}  // namespace exactq::rewriter
