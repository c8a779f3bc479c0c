#pragma once

#include "kernels/real/lanes.hpp"

// Operations on doubles whose result is never on the wrong side of the exact one, and is the exact
// one whenever that is a double well above the subnormals. AVX-512 has them as instructions.
// Elsewhere the result is rounded to nearest, and stepped outward if its error shows the need.
namespace exactq::kernels::real {

enum class Toward : uint8_t { Down, Up };

inline constexpr double kLargest = __DBL_MAX__;
// The residual of a product, quotient or root of operands above this does not underflow to zero.
inline constexpr double kResidualFloor = 0x1p-900;

#ifdef __AVX512F__
template <Toward kToward>
inline constexpr int kRounding =
    (kToward == Toward::Up ? _MM_FROUND_TO_POS_INF : _MM_FROUND_TO_NEG_INF) | _MM_FROUND_NO_EXC;
#endif

// Whether a lies strictly on that side of b.
template <Toward kToward, class V>
EXACTQ_INLINE Mask<V> is_beyond(V a, V b) {
  return kToward == Toward::Up ? b < a : a < b;
}

// Moves x by at least one double where `needed`: |x| * 2^-52 is at least the gap next to a normal
// x. An infinity that came from overflow moves back to the finite doubles.
template <Toward kToward, class V>
EXACTQ_INLINE V step_if(Mask<V> needed, V x) {
  const V finite = clamp(x, V(-kLargest), V(kLargest));
  const V gap = max(abs(finite), V(0x1p-960)) * V(0x1p-52);
  return choose(needed, kToward == Toward::Up ? finite + gap : finite - gap, x);
}

template <class V>
EXACTQ_INLINE Mask<V> is_tiny(V x) {
  return abs(x) < V(kResidualFloor);
}

// (1) The sum less the operand of larger magnitude is exact (Dekker), so it differs from the other
//     operand by just the sum's error.
// (2) The other difference is rounded monotonically, so it never shows the opposite sign.
template <Toward kToward, class V>
EXACTQ_INLINE V add(V a, V b) {
#ifdef __AVX512F__
  if constexpr (kIsAvx512<V>) return _mm512_add_round_pd(a, b, kRounding<kToward>);
#endif
  const V sum = a + b;
  return step_if<kToward>(is_beyond<kToward>(b, sum - a) || is_beyond<kToward>(a, sum - b), sum);
}

template <Toward kToward, class V>
EXACTQ_INLINE V multiply(V a, V b) {
#ifdef __AVX512F__
  if constexpr (kIsAvx512<V>) return _mm512_mul_round_pd(a, b, kRounding<kToward>);
#endif
  const V product = a * b;
  const V residual = fused(a, b, -product);
  const Mask<V> underflows = is_tiny(product) && !(a == V(0)) && !(b == V(0));
  return step_if<kToward>(is_beyond<kToward>(residual, V(0)) || underflows, product);
}

// For b >= +0.
template <Toward kToward, class V>
EXACTQ_INLINE V divide(V a, V b) {
#ifdef __AVX512F__
  if constexpr (kIsAvx512<V>) return _mm512_div_round_pd(a, b, kRounding<kToward>);
#endif
  const V quotient = a / b;
  const V residual = fused(-quotient, b, a);
  const Mask<V> underflows = (is_tiny(quotient) || is_tiny(a)) && !(a == V(0)) && b < V(kInfinity);
  return step_if<kToward>(is_beyond<kToward>(residual, V(0)) || underflows, quotient);
}

template <Toward kToward, class V>
EXACTQ_INLINE V square_root(V a) {
#ifdef __AVX512F__
  if constexpr (kIsAvx512<V>) return _mm512_sqrt_round_pd(a, kRounding<kToward>);
#endif
  const V root = sqrt(a);
  const V residual = fused(-root, root, a);
  return step_if<kToward>(is_beyond<kToward>(residual, V(0)) || (is_tiny(a) && V(0) < a), root);
}

}  // namespace exactq::kernels::real
