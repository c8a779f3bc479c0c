#pragma once

#include <type_traits>
#include <xsimd/xsimd.hpp>

namespace exactq::kernels {

// a * b + c, with one rounding, of batches or of plain numbers. On AVX-512, xsimd 8 multiplies and
// adds apart.
template <class V>
[[gnu::always_inline]] inline V fused(V a, V b, V c) {
#ifdef __AVX512F__
  if constexpr (sizeof(V) == 64) {
    if constexpr (std::is_same_v<typename V::value_type, float>) {
      return _mm512_fmadd_ps(a, b, c);
    } else {
      return _mm512_fmadd_pd(a, b, c);
    }
  }
#endif
  return xsimd::fma(a, b, c);
}

}  // namespace exactq::kernels
