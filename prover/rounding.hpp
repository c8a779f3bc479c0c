#pragma once

#include <limits>
#include <vector>

#include "prover/derivation.hpp"

namespace exactq::prover {

BigInt floor_of(const Rational& value);

// The right code of a value v is clamp(round_ties_to_even(factor * v) + zero_point).
struct GridPoint {
  Rational factor;
  int64_t zero_point = 0;
  Range clamp;

  int64_t code(const Rational& value) const;
};
using Grid = Array<GridPoint>;

// Values of a step's operands at which it is too far off. They may be out of the inputs' reach.
struct Suspect {
  Slot slot;
  int64_t element;
  std::vector<int64_t> operands;
};

struct Distance {
  static constexpr int64_t kUnknown = std::numeric_limits<int32_t>::max();
  int64_t bound = 0;  // In codes.
  std::vector<Suspect> suspects;
};

// An element of the channel, in the middle of the other axes, where no window meets the padding.
int64_t element_of_channel(int64_t channel, const Shape& channels, const Shape& shape);

// How far the Requantize step at `slot` can be from the codes of `value`, a sum of its operands.
// The bound is tight only if a looser one would exceed `allowed`.
Distance compare_rounding(const Derivation& derivation, Slot slot, const op::Affine& value,
                          const Grid& grid, int64_t allowed);

}  // namespace exactq::prover
