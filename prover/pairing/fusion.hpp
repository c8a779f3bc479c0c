#pragma once

#include "prover/pairing/pairing.hpp"

// A lowering may fuse adjacent regions, and so lack the Q between them. It is then held to all that
// the original can give with that Q as far off as is allowed.
namespace exactq::prover::pairing {

// Fills in the pair's `fused`, `nudges` and `fusion`. A Q of `discrete` values may not be off.
void note_fused_roundings(Side& original, const std::vector<bool>& discrete, Pair& pair);

// How far `term` can lie below the least of `ends`, or above the greatest.
Distance distance_from_span(Algebra& algebra, const std::vector<Term>& ends, const Term& term,
                            int64_t allowed);

}  // namespace exactq::prover::pairing
