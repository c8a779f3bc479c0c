#pragma once

#include "kernels/real/convert.hpp"
#include "kernels/real/intervals.hpp"
#include "kernels/real/pointwise.hpp"

// Rounding is monotone, so where both ends of an interval round alike, so does all between them.
namespace exactq::kernels::real {

template <class V>
int64_t decide_integers(Intervals operand, Values<double> zero_points, Bounds<double> limits,
                        double* out, int32_t* open, int64_t count) {
  V spare_zero_point;
  const Stream<V> zero_point_stream = stream_of(zero_points, spare_zero_point);
  Bounds<V> spare;
  const IntervalStream<V> stream(operand, spare);
  int64_t open_count = 0;
  for_each_vector<V>(count, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const Bounds<V> x = stream(at, lanes);
    const V zero_point = zero_point_stream(at, lanes);
    const V low = code_of(x.low, zero_point, limits);
    const Mask<V> differs = low < code_of(x.high, zero_point, limits);
    store(low, out + at, lanes);
    if (any_lane(differs)) open_count = append_lanes<V>(differs, at, lanes, open, open_count);
  });
  return open_count;
}

// A real zero is +0, and a negative value that underflows is -0, so the sign must be certain too.
// An irrational value within 2^-256 ULP of zero counts as zero.
inline constexpr double kAsGoodAsZero = 0x1p-250;

template <class V>
int64_t decide_floats(Intervals operand, const Format* format, double* out, int32_t* open,
                      int64_t count) {
  const Format copy = format == nullptr ? Format{} : *format;  // Stores could alias the original.
  const auto rounded = [=](V x) { return format == nullptr ? x : rounded_to(copy, x); };
  Bounds<V> spare;
  const IntervalStream<V> stream(operand, spare);
  int64_t open_count = 0;
  for_each_vector<V>(count, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const Bounds<V> x = stream(at, lanes);
    const V low = rounded(x.low + V(0));
    const Mask<V> differs = low < rounded(x.high) || (x.low < V(0) && V(-kAsGoodAsZero) < x.high);
    store(low, out + at, lanes);
    if (any_lane(differs)) open_count = append_lanes<V>(differs, at, lanes, open, open_count);
  });
  return open_count;
}

}  // namespace exactq::kernels::real
