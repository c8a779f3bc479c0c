#pragma once

#include "kernels/kernels.hpp"

// Plain loops, which the compiler turns into vector code for each ISA. Sums wrap on the way, which
// does no harm to a result that fits.
namespace exactq::kernels {

// Two taps at a time. After an odd one, the second has the weight 0.
template <bool kIsFirst>
static void add_two_taps(const TapSum& task, int64_t tap, const uint32_t* values,
                         uint32_t* __restrict sums) {
  const int64_t outputs = task.outputs;
  const int64_t inner = task.inner;
  const int64_t next = tap + 1 < task.taps ? outputs : 0;
  const uint32_t counts = next != 0 ? ~uint32_t{0} : 0;
  const int32_t* const positions = task.positions + tap * outputs;
  const auto* const weights = reinterpret_cast<const uint32_t*>(task.weights) + tap * outputs;
  if (inner == 1) {
    for (int64_t i = 0; i < outputs; ++i) {
      sums[i] = (kIsFirst ? 0 : sums[i]) + values[positions[i]] * weights[i] +
                values[positions[i + next]] * (weights[i + next] & counts);
    }
    return;
  }
  for (int64_t i = 0; i < outputs; ++i, sums += inner) {
    const uint32_t* const rows[2] = {values + positions[i] * inner,
                                     values + positions[i + next] * inner};
    const uint32_t factors[2] = {weights[i], weights[i + next] & counts};
    for (int64_t j = 0; j < inner; ++j) {
      sums[j] = (kIsFirst ? 0 : sums[j]) + rows[0][j] * factors[0] + rows[1][j] * factors[1];
    }
  }
}

static inline void sum_taps(const TapSum& task) {
  for (int64_t outer = 0; outer < task.outer; ++outer) {
    const auto* values =
        reinterpret_cast<const uint32_t*>(task.values) + outer * task.length * task.inner;
    auto* sums = reinterpret_cast<uint32_t*>(task.sums) + outer * task.outputs * task.inner;
    add_two_taps<true>(task, 0, values, sums);
    for (int64_t tap = 2; tap < task.taps; tap += 2) add_two_taps<false>(task, tap, values, sums);
  }
}

}  // namespace exactq::kernels
