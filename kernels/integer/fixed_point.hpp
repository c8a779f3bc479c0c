#pragma once

#include "kernels/integer/loops.hpp"
#include "kernels/kernels.hpp"
#include "kernels/simd/half.hpp"

namespace exactq::kernels {

enum class Ties : uint8_t {
  Exact,    // They go to even.
  Bounded,  // They are rare close calls, and the estimate fits fixed point as it is.
  Clamped,  // They are close calls, and the estimate is clamped first.
};

// The quickest way that suits the rounding.
static inline Ties ties_of(const ByteRounding& rounding) {
  constexpr int32_t kWideMargin = 16;
  if (rounding.is_exact) return Ties::Exact;
  return rounding.is_bounded && rounding.widest_margin < kWideMargin ? Ties::Bounded
                                                                     : Ties::Clamped;
}

// Rounds an estimate to a code and tests it for a close call, with one integer addition.
//
// With q the estimate in fixed point and m the margin, take s = q + 1/2 + m + zero_point.
// (1) q is within m of a tie just if the fraction of s is at most 2 m.
// (2) If it is not, the whole part of s is round(q) + zero_point.
// A clamp that comes last can only add close calls: a clamped estimate is an integer.
template <class Simd>
class FixedPointRounder {
 public:
  using Ints = typename Simd::Ints;
  using Floats = typename Simd::Floats;

  FixedPointRounder() = default;
  FixedPointRounder(Ints margins, ByteRange range)
      : window_(min(margins + margins, Ints(kFixedOne - 1))),
        addend_(margins + Ints(range.zero_point * kFixedOne + kFixedOne / 2)),
        low_(static_cast<float>((range.low - range.zero_point) * kFixedOne)),
        high_(static_cast<float>((range.high - range.zero_point) * kFixedOne)) {}

  // An exact estimate is first made whole, so that it is far from any tie.
  template <Ties kTies>
  Ints sum(Floats estimate) const {
    if constexpr (kTies == Ties::Exact)
      return sum_of_whole(nearbyint(estimate * Floats(1.0F / kFixedOne)));
    if constexpr (kTies == Ties::Clamped) estimate = min(max(estimate, low_), high_);
    return Simd::round(estimate) + addend_;
  }

  Ints sum_of_whole(Floats whole) const { return Simd::round_saturating(whole * one()) + addend_; }

  // `sums` may be the min_low_half of several.
  bool has_close_call(Ints sums) const { return Simd::any_low_half_at_most(sums, window_); }

  // A bit for each lane.
  uint64_t close_calls(Ints sums) const {
    return Simd::at_most(sums & Ints(kFixedOne - 1), window_);
  }

 private:
  static Floats one() { return Floats(float{kFixedOne}); }

  Ints window_;
  Ints addend_;
  Floats low_;
  Floats high_;
};

// Writes the whole parts, clamped, of the first `count` values of a block.
template <class Simd>
[[gnu::always_inline]] static inline void store_codes(
    const typename Simd::Ints (&fixed)[kBlockVectors], ByteRange range, int64_t count,
    uint8_t* to) {
  auto codes = Simd::template narrow<Half::High>(fixed);
  if (!range.spans_bytes()) codes = Simd::clamp(codes, range.low, range.high);
  Simd::template store_block<kBlockVectors>(codes, typename Simd::Count(count), to);
}

}  // namespace exactq::kernels
