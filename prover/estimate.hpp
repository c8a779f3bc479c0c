#pragma once

#include <optional>
#include <vector>

#include "rewriter/plan/plan.hpp"

namespace exactq::prover {

// Whether, for all operands within `ranges`, every code that the estimate decides is the exact one.
bool margin_holds(const plan::Requantize::Channel& channel, DataType precision,
                  const std::vector<Range>& ranges);

// The code that the estimate decides for these operands, if it does.
std::optional<int64_t> estimated_code(const plan::Requantize::Channel& channel, DataType precision,
                                      const std::vector<int64_t>& operands);

}  // namespace exactq::prover
