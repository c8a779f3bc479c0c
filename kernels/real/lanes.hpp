#pragma once

#include <cstdint>
#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "kernels/real/kernels.hpp"
#include "kernels/simd/fused.hpp"

// Packs wider than a register pass only between functions that are inlined, so no ABI applies.
#pragma GCC diagnostic ignored "-Wpsabi"

// Kernels are templates on V, which is an xsimd batch or, for the scalar ISA, a plain number. So
// each instantiation has its ISA in its name. This file hides the difference between the two.
namespace exactq::kernels::real {

template <class V>
struct LaneTraits {
  using Lane = V;
};
template <class T, class Arch>
struct LaneTraits<xsimd::batch<T, Arch>> {
  using Lane = T;
};

template <class V>
using Lane = typename LaneTraits<V>::Lane;
template <class V>
inline constexpr int64_t kLanes = sizeof(V) / sizeof(Lane<V>);
template <class V>
inline constexpr bool kIsScalar = std::is_arithmetic_v<V>;
template <class V>
inline constexpr bool kIsAvx512 = sizeof(V) == 64;
template <class V>
using Mask = decltype(V() < V());

template <class V>
using Bits = std::conditional_t<sizeof(Lane<V>) == 4, uint32_t, uint64_t>;

// The compilers' own vector of as many T as V has lanes. It converts between widths, which xsimd
// does not.
template <class T, class V>
struct PackOf {
  using Type [[gnu::vector_size(sizeof(T) * kLanes<V>)]] = T;
};
template <class T, class V>
using Pack = typename PackOf<T, V>::Type;

inline constexpr double kInfinity = __builtin_inf();

// Under AddressSanitizer, a kernel with everything inlined takes minutes to compile.
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define EXACTQ_INLINE inline
#define EXACTQ_INLINE_LAMBDA
#endif
#endif
#ifndef EXACTQ_INLINE
#define EXACTQ_INLINE [[gnu::always_inline]] inline
#define EXACTQ_INLINE_LAMBDA __attribute__((always_inline))
#endif

using kernels::fused;
using xsimd::abs, xsimd::ceil, xsimd::floor, xsimd::max, xsimd::min, xsimd::nearbyint, xsimd::sqrt,
    xsimd::trunc;

template <class V>
EXACTQ_INLINE V choose(Mask<V> condition, V a, V b) {
  if constexpr (kIsScalar<V>) {
    return condition ? a : b;
  } else {
    return xsimd::select(condition, a, b);
  }
}

template <class M>
EXACTQ_INLINE bool any_lane(M mask) {
  if constexpr (std::is_same_v<M, bool>) {
    return mask;
  } else {
    return xsimd::any(mask);
  }
}

template <class V>
EXACTQ_INLINE Mask<V> is_nan(V x) {
  return !(x == x);  // NOLINT(misc-redundant-expression)
}

template <class V>
EXACTQ_INLINE V one_if(Mask<V> condition) {
  return choose(condition, V(1), V(0));
}

template <class V>
EXACTQ_INLINE V clamp(V x, V low, V high) {
  return min(max(x, low), high);
}

// a * b + c, with one rounding or two.
template <class V>
EXACTQ_INLINE V multiply_add(V a, V b, V c) {
  if constexpr (kIsScalar<V>) {
    return a * b + c;
  } else {
    return fused(a, b, c);
  }
}

template <class T, class V>
EXACTQ_INLINE Pack<T, V> bits_as(V x) {
  return __builtin_bit_cast(Pack<T, V>, x);
}

// x, which must not be negative, with the sign of `sign`.
template <class V>
EXACTQ_INLINE V with_sign_of(V sign, V x) {
  constexpr Bits<V> kSign = Bits<V>{1} << (8 * sizeof(Bits<V>) - 1);
  return __builtin_bit_cast(V, bits_as<Bits<V>>(x) | (bits_as<Bits<V>>(sign) & kSign));
}

template <class To, class V, class From>
EXACTQ_INLINE Pack<To, V> convert(From from) {
  using Words [[maybe_unused]] = Pack<int32_t, V>;
  using Result = Pack<To, V>;
#ifdef __AVX512BW__
  // GCC 12 would do these two a lane at a time.
  if constexpr (kLanes<V> == 16 && std::is_same_v<From, Pack<uint8_t, V>>) {
    const __m512i wide = _mm512_cvtepu8_epi32(__builtin_bit_cast(__m128i, from));
    return __builtin_convertvector(__builtin_bit_cast(Words, wide), Result);
  } else if constexpr (kLanes<V> == 16 && std::is_same_v<To, uint8_t>) {
    const auto wide = __builtin_bit_cast(__m512i, __builtin_convertvector(from, Words));
    return __builtin_bit_cast(Result, _mm512_cvtepi32_epi8(wide));
  }
#endif
  // Compilers find the widening and narrowing instructions only by way of int32.
  if constexpr (sizeof(To) < 4 || sizeof(from[0]) < 4) {
    return __builtin_convertvector(__builtin_convertvector(from, Words), Result);
  } else {
    return __builtin_convertvector(from, Result);
  }
}

// Lanes past `count` repeat the first, so they raise no alarm of their own.
template <class V, class T>
EXACTQ_INLINE Pack<T, V> load_pack(const T* source, int64_t count) {
  Pack<T, V> pack;
  if (count == kLanes<V>) [[likely]] {
    __builtin_memcpy(&pack, source, sizeof pack);
    return pack;
  }
#ifdef __AVX512BW__
  if constexpr (kIsAvx512<V> && sizeof pack <= 64) {
    pack = source[0] - Pack<T, V>{};
    __m512i wide{};
    __builtin_memcpy(&wide, &pack, sizeof pack);
    wide = _mm512_mask_loadu_epi8(wide, (uint64_t{1} << count * sizeof(T)) - 1, source);
    __builtin_memcpy(&pack, &wide, sizeof pack);
    return pack;
  }
#endif
  T lanes[kLanes<V>];
  for (int64_t i = 0; i < kLanes<V>; ++i) lanes[i] = source[i < count ? i : 0];
  return __builtin_bit_cast(Pack<T, V>, lanes);
}

template <class V, class T>
EXACTQ_INLINE void store_pack(Pack<T, V> pack, T* out, int64_t count) {
  if (count == kLanes<V>) [[likely]] {
    __builtin_memcpy(out, &pack, sizeof pack);
    return;
  }
#ifdef __AVX512BW__
  if constexpr (kIsAvx512<V> && sizeof pack <= 64) {
    __m512i wide{};
    __builtin_memcpy(&wide, &pack, sizeof pack);
    _mm512_mask_storeu_epi8(out, (uint64_t{1} << count * sizeof(T)) - 1, wide);
    return;
  }
#endif
  const Pack<T, V> lanes = pack;
  __builtin_memcpy(out, &lanes, count * sizeof(T));
}

template <class V, class T>
EXACTQ_INLINE V load(const T* source, int64_t count = kLanes<V>) {
  return __builtin_bit_cast(V, convert<Lane<V>, V>(load_pack<V>(source, count)));
}

// Loads an operand's vectors with no branch on whether it repeats.
template <class V>
struct Stream {
  const Lane<V>* data;
  int64_t mask;

  EXACTQ_INLINE V operator()(int64_t at, int64_t lanes) const {
    return load<V>(data + (at & mask), lanes);
  }
};

// The stream of a repeated value reads `spare`, which must outlive it.
template <class V>
EXACTQ_INLINE Stream<V> stream_of(Values<Lane<V>> values, V& spare) {
  if (!values.repeats) return {values.data, -1};
  spare = V(*values.data);
  return {reinterpret_cast<const Lane<V>*>(&spare), 0};
}

template <class V, class T>
EXACTQ_INLINE void store(V x, T* out, int64_t count = kLanes<V>) {
  store_pack<V>(convert<T, V>(bits_as<Lane<V>>(x)), out, count);
}

template <class V>
EXACTQ_INLINE int64_t round_up_to_lanes(int64_t count) {
  return (count + kLanes<V> - 1) & -kLanes<V>;
}

// Calls body(position, lanes in use) for each vector of `count` elements.
template <class V, class Body>
EXACTQ_INLINE void for_each_vector(int64_t count, Body body) {
  int64_t at = 0;
  for (; at + kLanes<V> <= count; at += kLanes<V>) body(at, kLanes<V>);
  if (at < count) body(at, count - at);
}

// The same for a long body, which is then compiled only once.
template <class V, class Body>
EXACTQ_INLINE void for_each_vector_rolled(int64_t count, Body body) {
  for (int64_t at = 0; at < count; at += kLanes<V>) {
    body(at, count - at < kLanes<V> ? count - at : kLanes<V>);
  }
}

// x with `filler` in the lanes from `count` on.
template <class V>
EXACTQ_INLINE V first_lanes(V x, int64_t count, V filler) {
  static constexpr Lane<V> kPositions[kMaxLanes]{0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
  if (count == kLanes<V>) return x;
  return choose(load<V>(kPositions) < V(static_cast<Lane<V>>(count)), x, filler);
}

template <int kDistance, class V, int... kPositions>
EXACTQ_INLINE V swap_lanes(V x, std::integer_sequence<int, kPositions...>) {
  const auto pack = bits_as<Lane<V>>(x);
  return __builtin_bit_cast(V, __builtin_shufflevector(pack, pack, (kPositions ^ kDistance)...));
}

// Combines all lanes, in a tree that is at most four deep.
template <class V, int kDistance = kLanes<V> / 2, class Combine>
EXACTQ_INLINE Lane<V> across_lanes(V x, Combine combine) {
  if constexpr (kDistance == 0) {
    return bits_as<Lane<V>>(x)[0];
  } else {
    const V swapped = swap_lanes<kDistance>(x, std::make_integer_sequence<int, kLanes<V>>());
    return across_lanes<V, kDistance / 2>(combine(x, swapped), combine);
  }
}

template <class V>
EXACTQ_INLINE Lane<V> sum_of_lanes(V x) {
  return across_lanes(x, [](V a, V b) { return a + b; });
}

template <class V>
EXACTQ_INLINE Lane<V> largest_lane(V x) {
  return across_lanes(x, [](V a, V b) { return max(a, b); });
}

// A bit for each of the first `count` lanes that is set.
template <class V>
EXACTQ_INLINE uint32_t lane_bits(Mask<V> mask, int64_t count = kLanes<V>) {
  uint32_t bits = 0;
  if constexpr (kIsAvx512<V>) {
    bits = mask.data;
  } else if (any_lane(mask)) {
    const auto flags = bits_as<Lane<V>>(one_if<V>(mask));
    for (int64_t i = 0; i < kLanes<V>; ++i) bits |= flags[i] != 0 ? 1U << i : 0;
  }
  return bits & ((1U << count) - 1);
}

// Appends the positions of those lanes to `positions`, and returns its new size.
template <class V>
int64_t append_lanes(Mask<V> mask, int64_t at, int64_t count, int32_t* positions, int64_t size) {
  for (uint32_t set = lane_bits<V>(mask, count); set != 0; set &= set - 1) {
    positions[size++] = static_cast<int32_t>(at + __builtin_ctz(set));
  }
  return size;
}

// The same where set lanes are too common for a branch. `positions` has room for a whole vector.
template <class V>
EXACTQ_INLINE int64_t append_many_lanes(Mask<V> mask, int64_t at, int64_t count, int32_t* positions,
                                        int64_t size) {
#ifdef __AVX512F__
  if constexpr (kLanes<V> == 16) {
    constexpr Pack<int32_t, V> kFirst{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const uint32_t set = lane_bits<V>(mask, count);
    const auto all = __builtin_bit_cast(__m512i, kFirst + static_cast<int32_t>(at));
    _mm512_storeu_si512(positions + size, _mm512_mask_compress_epi32(all, set, all));
    return size + __builtin_popcount(set);
  }
#endif
  return append_lanes<V>(mask, at, count, positions, size);
}

template <class V>
void report_lanes(Mask<V> mask, int64_t at, int64_t count, OpenSink open) {
  for (uint32_t set = lane_bits<V>(mask, count); set != 0; set &= set - 1) {
    open.take(open.context, at + __builtin_ctz(set));
  }
}

template <class V>
EXACTQ_INLINE bool any_bit(Pack<uint32_t, V> words) {
  uint32_t all = 0;
#pragma GCC unroll 64
  for (int64_t i = 0; i < kLanes<V>; ++i) all |= words[i];
  return all != 0;
}

// table[index % kCount] in each lane.
template <class V, int kCount, class Indices>
EXACTQ_INLINE V look_up(const Lane<V> (&table)[kCount], Indices indices) {
  static_assert(kCount == 16 || (kCount == 32 && sizeof(Lane<V>) == 4));
  const auto index = convert<Bits<V>, V>(indices);
#if defined(__AVX512F__)
  if constexpr (kCount == 32) {
    return _mm512_permutex2var_ps(_mm512_loadu_ps(table), __builtin_bit_cast(__m512i, index),
                                  _mm512_loadu_ps(table + 16));
  } else if constexpr (kLanes<V> == 16) {
    return _mm512_permutexvar_ps(__builtin_bit_cast(__m512i, index), _mm512_loadu_ps(table));
  } else {
    return _mm512_permutex2var_pd(_mm512_loadu_pd(table), __builtin_bit_cast(__m512i, index),
                                  _mm512_loadu_pd(table + 8));
  }
#elif defined(__AVX2__)
  if constexpr (kLanes<V> == 8) {
    const auto lanes = __builtin_bit_cast(__m256i, index);
    const auto among_16 = [&](const float* entries) EXACTQ_INLINE_LAMBDA {
      return _mm256_blendv_ps(_mm256_permutevar8x32_ps(_mm256_loadu_ps(entries), lanes),
                              _mm256_permutevar8x32_ps(_mm256_loadu_ps(entries + 8), lanes),
                              __builtin_bit_cast(__m256, index << 28));
    };
    if constexpr (kCount == 16) {
      return among_16(table);
    } else {
      return _mm256_blendv_ps(among_16(table), among_16(table + 16),
                              __builtin_bit_cast(__m256, index << 27));
    }
  }
#endif
  Pack<Lane<V>, V> entries{};
#pragma GCC unroll 16
  for (int64_t i = 0; i < kLanes<V>; ++i) entries[i] = table[index[i] & (kCount - 1)];
  return __builtin_bit_cast(V, entries);
}

// Adding it to a number of far smaller magnitude leaves the nearest integer in the low bits.
template <class T>
inline constexpr T kShifter = std::is_same_v<T, float> ? 0x1.8p23 : 0x1.8p52;

}  // namespace exactq::kernels::real
