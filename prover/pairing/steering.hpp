#pragma once

#include "prover/pairing/trial.hpp"

namespace exactq::prover::pairing {

// The values that a leaf may hold, if it holds narrow integers.
std::optional<Range> range_of_codes(const Algebra& algebra, Slot leaf, const LeafValues& leaves);

// The leaves, changed so that the suspect's atoms come as near to its values as the solver gets.
LeafValues steered(const Algebra& algebra, const Suspect& suspect, LeafValues leaves);

}  // namespace exactq::prover::pairing
