#pragma once

#include "prover/pairing/symbol.hpp"

namespace exactq::prover::pairing {

// The exact result of an operator that sums or picks among elements, on operands that have bounds.
// Nothing for any other operator.
std::optional<Symbol> mixed(Algebra& algebra, const Operator& op, const std::vector<Symbol>& in,
                            const Shape& shape);

// Whether each element of the result is one of its operands' elements, and rises with them all.
// The last operand of a Gather is apart from this.
bool is_selection(const Operator& op);

}  // namespace exactq::prover::pairing
