#pragma once

#include "prover/pairing/algebra.hpp"

namespace exactq::prover::pairing {

// Gives a whole function of one byte one form, however it was computed: a line, or else a table.
// Any other term stays as it is.
Sum tabulated(Algebra& algebra, const Term& term);

}  // namespace exactq::prover::pairing
