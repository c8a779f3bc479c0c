#pragma once

#include <cmath>
#include <cstdint>

#include "oracle/numbers/interval.hpp"

namespace exactq::oracle {

// Consecutive elements of a value, each within its radius of its middle. A radius that is infinite
// or NaN says nothing of its element, not even that it has a meaning.
struct Estimates {
  double* middles;
  double* radii;
  int64_t count;

  Estimates part(int64_t first, int64_t length) const {
    return {middles + first, radii + first, length};
  }

  void set(int64_t k, Interval value) const {
    middles[k] = value.low;
    radii[k] = value.is_point() ? 0 : value.high - value.low;
  }

  // `middle` is the result of one rounded operation, on operands whose radii add `carried` to it.
  void set_rounded(int64_t k, double middle, double carried = 0) const {
    constexpr double kMoreThanAnyUnderflow = 0x1p-400;
    middles[k] = middle;
    radii[k] = carried + (std::fabs(middle) * 0x1p-52 + kMoreThanAnyUnderflow);
  }
};

}  // namespace exactq::oracle
