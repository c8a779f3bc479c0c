#pragma once

#include <arm_neon.h>

#include <xsimd/xsimd.hpp>

// On NEON, xsimd only approximates float32 quotients and roots, as 32-bit Arm must, and it rounds
// by way of integers, which loses the sign of zero. These are AArch64's IEEE 754 instructions.
// Include this file before any code that uses them.
namespace xsimd {

template <>
inline auto batch<float, neon64>::operator/=(const batch& other) noexcept -> batch& {
  return *this = vdivq_f32(*this, other);
}

#define EXACTQ_SPECIALIZE(function, instruction)                                   \
  template <>                                                                      \
  inline batch<float, neon64> function(const batch<float, neon64>& x) noexcept {   \
    return instruction##_f32(x);                                                   \
  }                                                                                \
  template <>                                                                      \
  inline batch<double, neon64> function(const batch<double, neon64>& x) noexcept { \
    return instruction##_f64(x);                                                   \
  }

EXACTQ_SPECIALIZE(sqrt, vsqrtq)
EXACTQ_SPECIALIZE(ceil, vrndpq)
EXACTQ_SPECIALIZE(floor, vrndmq)
EXACTQ_SPECIALIZE(trunc, vrndq)
EXACTQ_SPECIALIZE(nearbyint, vrndnq)

#undef EXACTQ_SPECIALIZE

}  // namespace xsimd
