#pragma once

#include <optional>

#include "prover/arithmetic/site.hpp"

namespace exactq::prover {

// The steps of the region's output in one unit of what it rounds, at most. Nothing unless that
// output is the accumulator, or the integers of a Q whose parameters are at hand.
std::optional<double> steps_per_unit(const Site& site);

// If no element of a real value moves by more than d, nor leaves the magnitude, nothing that the
// region rounds moves by more than gain * d steps of its output. Nothing if no such number is
// known.
std::optional<double> gain_from(const Site& site, ValueId real, double magnitude);

// Whether the gain rests on the value's largest magnitude, or on a normalization's least variance.
// It is then far above any slope that an input shows.
bool is_gain_rough(const Site& site, ValueId real);

// Whether each element of the region's output depends on the same element of the value alone.
bool keeps_places(const Site& site, ValueId real);

}  // namespace exactq::prover
