#pragma once

#include <optional>

#include "prover/arithmetic/site.hpp"

namespace exactq::prover {

// If no element of a real value moves by more than d, no quotient in the region's Q moves by more
// than gain * d. Nothing if the region has no Q to integers, or no such number is known.
std::optional<double> gain_from(const Site& site, ValueId real);

// Whether each element of the region's output depends on the same element of the value alone.
bool keeps_places(const Site& site, ValueId real);

}  // namespace exactq::prover
