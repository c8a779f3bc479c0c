#pragma once

#include "prover/rounding.hpp"

namespace exactq::prover {

// Shows that the Ratio at `slot` gives the codes of a Div node's output. Throws Unproved if not.
void check_ratio(Derivation& derivation, Slot slot, const Node& node, const Grid& grid);

}  // namespace exactq::prover
