#pragma once

#include "prover/pairing/algebra.hpp"

namespace exactq::prover::pairing {

// Values of atoms, at one element, that put two terms too far apart. No input need reach them.
struct Suspect {
  int64_t element;
  std::vector<std::pair<Slot, int64_t>> values;
  std::map<Slot, double> leaves;  // These can simply be set, in all their elements.
};

struct Distance {
  std::optional<int64_t> bound;  // For all values of the leaves, if it is within what is allowed.
  std::string doubt;             // Otherwise.
  std::vector<Suspect> suspects;
};

// Of two whole terms. The bound is tight where that is cheap, or a looser one is not allowed.
Distance distance_between(const Algebra& algebra, const Term& first, const Term& second,
                          int64_t allowed);

}  // namespace exactq::prover::pairing
