#pragma once

#include "engine/general/formula.hpp"

namespace exactq::engine::general {

// Adds an operator's real result to a formula. `shape` is the result's.
Formula::Id translate(const Operator& op, const std::vector<Formula::Id>& operands,
                      const Shape& shape, Formula& formula);

}  // namespace exactq::engine::general
