#pragma once

#include "prover/rounding.hpp"

namespace exactq::prover {

// How far the integers at `slot` can be from the codes of `value` on `grid`. Rounding is monotone,
// so it commutes with clamps, maxima and movement, and the plan may round before those.
Distance compare_codes(Derivation& derivation, Slot slot, ValueId value, const Grid& grid,
                       int64_t allowed);

}  // namespace exactq::prover
