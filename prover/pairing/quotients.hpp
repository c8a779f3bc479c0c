#pragma once

#include "prover/pairing/algebra.hpp"

namespace exactq::prover::pairing {

// Integer arithmetic rounds by one or two divisions. Where those in the sum are proved to equal a
// rounding that is already known, for all values, this puts the rounding in their place.
Sum with_roundings_recognized(const Algebra& algebra, const Sum& sum);

}  // namespace exactq::prover::pairing
