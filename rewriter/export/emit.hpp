#pragma once

#include <map>

#include "rewriter/export/fragment.hpp"
#include "rewriter/export/region_sizes.hpp"
#include "rewriter/export/target.hpp"
#include "rewriter/plan/formula.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::exporter {

// A fragment, and all in which it departs from its plan. That is yet to be proved.
struct Emission {
  Fragment fragment;
  // For Requantize steps: what the integer operators compute, or what a QLinear operator means.
  std::map<plan::Slot, plan::Formula> formulas;
  std::map<plan::Slot, plan::Requantize> approximations;
};

// Writes the plan of a region with an integer output as ONNX nodes that are right at every size.
// Throws Inexpressible.
Emission emit(const Source& source, const Region& region, const plan::Plan& plan, Target target);

}  // namespace exactq::exporter
