#pragma once

#include <algorithm>
#include <optional>

#include "prover/arithmetic/site.hpp"

namespace exactq::prover {

struct Limits {
  double low;
  double high;

  double hold(double value) const { return std::min(std::max(value, low), high); }
};

// Of a Relu, or of a Clip with constant bounds.
std::optional<Limits> limits_of(const Site& site, const Node& node);

// The end of a region: a per-tensor Q to integers, and before it the operators that commute with
// rounding, which are movement, MaxPool, Relu and Clip.
struct Tail {
  ValueId start = kNone;
  double scale = 1;
  int64_t zero_point = 0;
  Range clamp;  // Of the codes less the zero point, with Relu and Clip.

  int64_t width() const { return clamp.high - clamp.low; }
};

// Nothing if the region does not end in such a Q.
std::optional<Tail> tail_of(const Site& site);

}  // namespace exactq::prover
