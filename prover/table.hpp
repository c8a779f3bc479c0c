#pragma once

#include "prover/rounding.hpp"

namespace exactq::prover {

// How far the Table at `slot` is from the codes of `value`, by enumeration on the oracle.
Distance compare_table(Derivation& derivation, Slot slot, ValueId value, const Grid& grid,
                       int64_t allowed);

// The same for a Staircase, by the oracle's subdivision of the operand's range.
Distance compare_staircase(Derivation& derivation, Slot slot, ValueId value, const Grid& grid);

}  // namespace exactq::prover
