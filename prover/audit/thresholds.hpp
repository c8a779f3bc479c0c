#pragma once

#include <functional>
#include <vector>

#include "prover/arithmetic/staircase.hpp"

// The bounds of docs/audit-reference.md, "Why the bounds hold".
namespace exactq::prover {

// The most that two codes can differ, where one is the nearest to a value and the other is within
// `error` of it. The error may have been summed in a few steps of double arithmetic.
int64_t bound_for_error(double error);

// The exact code and a target's, as functions of one integer.
struct Comparison {
  Staircase exact;
  std::function<int64_t(int64_t)> target;
  Range range;
  Range monotone;  // Where the target is.

  int64_t distance_at(int64_t t) const { return std::abs(target(t) - exact(t)); }

  // The largest distance, or `most` as soon as that is met or cannot be ruled out.
  int64_t largest_distance(int64_t most) const;

  // Where the distance is more than `allowed`: the largest first, and then the nearest to zero.
  std::vector<int64_t> suspects(int64_t allowed) const;
};

}  // namespace exactq::prover
