#pragma once

#include "kernels/kernels.hpp"

namespace exactq::kernels {

// Rounds an estimate to a code and tests it for a close call, with one integer addition.
//
// With q the estimate in fixed point and m the margin, take s = q + 1/2 + m + zero_point.
// (1) q is within m of a tie just if the fraction of s is at most 2 m.
// (2) If it is not, the whole part of s is round(q) + zero_point.
// The clamp comes last. That can only add close calls: a clamped estimate is an integer.
template <class Simd>
class FixedPointRounder {
 public:
  using Ints = typename Simd::Ints;
  using Floats = typename Simd::Floats;

  FixedPointRounder() = default;
  FixedPointRounder(Ints margins, int32_t zero_point)
      : window_(margins + margins),
        addend_(margins + Ints(zero_point * kFixedOne + kFixedOne / 2)) {}

  // An exact estimate is first made whole, so that it is far from any tie.
  template <bool kExact>
  Ints sum(Floats estimate) const {
    if constexpr (kExact) estimate = nearbyint(estimate * Floats(1.0F / kFixedOne)) * one();
    return Simd::round_saturating(estimate) + addend_;
  }

  Ints sum_of_whole(Floats whole) const { return sum<false>(whole * one()); }

  // A bit for each lane. `sums` may be the min_low_half of several.
  uint64_t close_calls(Ints sums) const {
    return Simd::at_most(sums & Ints(kFixedOne - 1), window_);
  }

 private:
  static Floats one() { return Floats(float{kFixedOne}); }

  Ints window_;
  Ints addend_;
};

}  // namespace exactq::kernels
