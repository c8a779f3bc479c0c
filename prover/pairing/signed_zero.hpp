#pragma once

#include "prover/pairing/execution.hpp"

namespace exactq::prover::pairing {

// Terms are numbers, in which 0 - x and -x are one. But where x is zero, as stored floats they are
// zeros of two signs, and 1 divided by them is two infinities.

// Whether the node's result may depend on the sign of a zero that its operands' terms do not fix.
bool hangs_on_sign_of_zero(const Algebra& algebra, const Graph& graph, const Node& node,
                           const SymbolSource& symbol_of);

}  // namespace exactq::prover::pairing
