#pragma once

#include "prover/pairing/pairing.hpp"

namespace exactq::prover::pairing {

// Compares two parts by running them, whatever their operators, if each element of their results is
// one function of a few codes or of one float. Nothing for other parts.
std::optional<Distance> pointwise_distance(const Algebra& algebra, const Graph& original,
                                           const Graph& foreign, const Pair& pair);

}  // namespace exactq::prover::pairing
