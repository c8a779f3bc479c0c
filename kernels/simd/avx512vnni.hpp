#pragma once

#include <immintrin.h>

#include "kernels/simd/batches.hpp"

namespace exactq::kernels {

// See scalar.hpp for what each primitive means.
struct Avx512Vnni : Batches<xsimd::avx512bw> {
  static constexpr int kTileVectors = 4;
  static constexpr int tile_rows(int vectors) { return vectors == 4 ? 6 : 8; }

  using Quads = Ints;
  static Quads code_quads(Ints words) { return words; }
  static Quads load_weight_quads(const int8_t* from) { return _mm512_loadu_si512(from); }
  static Ints dot(Ints sums, Quads codes, Quads weights) {
    return _mm512_dpbusd_epi32(sums, codes, weights);
  }

  static Ints widen(const uint8_t* from) {
    return _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }

  static void interleave(const uint8_t* const (&rows)[4], Ints (&quads)[4]) {
    // Unpacking stays within 128 bits, so the words are dealt to the quarters first.
    const auto dealt = [&](int row) {
      return _mm512_permutexvar_epi32(
          _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
          _mm512_loadu_si512(rows[row]));
    };
    const __m512i a = dealt(0), b = dealt(1), c = dealt(2), d = dealt(3);
    quads[0] = _mm512_unpacklo_epi16(_mm512_unpacklo_epi8(a, b), _mm512_unpacklo_epi8(c, d));
    quads[1] = _mm512_unpackhi_epi16(_mm512_unpacklo_epi8(a, b), _mm512_unpacklo_epi8(c, d));
    quads[2] = _mm512_unpacklo_epi16(_mm512_unpackhi_epi8(a, b), _mm512_unpackhi_epi8(c, d));
    quads[3] = _mm512_unpackhi_epi16(_mm512_unpackhi_epi8(a, b), _mm512_unpackhi_epi8(c, d));
  }

  // xsimd 8 does not fuse on AVX-512.
  using Batches::multiply_add;
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }

  static Ints round(Floats values) { return _mm512_cvtps_epi32(values); }
  static Ints round_saturating(Floats values) { return round(capped(values)); }

  static uint32_t at_most(Ints a, Ints b) { return _mm512_cmple_epi32_mask(a, b); }

  static void store_first(Bytes bytes, int64_t count, uint8_t* to) {
    _mm512_mask_storeu_epi8(to, count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1, bytes);
  }

  static void store_high_halves(const Ints (&values)[4], uint8_t low, uint8_t high, int64_t count,
                                uint8_t* to) {
    const __m512i odd_halves =
        _mm512_set_epi16(63, 61, 59, 57, 55, 53, 51, 49, 47, 45, 43, 41, 39, 37, 35, 33, 31, 29, 27,
                         25, 23, 21, 19, 17, 15, 13, 11, 9, 7, 5, 3, 1);
    const auto halves = [&](int first) {
      return _mm512_permutex2var_epi16(values[first], odd_halves, values[first + 1]);
    };
    const Bytes bytes = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                                 _mm512_packus_epi16(halves(0), halves(2)));
    store_first(min(max(bytes, Bytes(low)), Bytes(high)), count, to);
  }

  static Bytes zip_low(Bytes a, Bytes b) { return _mm512_unpacklo_epi8(a, b); }
  static Bytes zip_high(Bytes a, Bytes b) { return _mm512_unpackhi_epi8(a, b); }
  static void store_pieces(Bytes bytes, uint8_t* to, int64_t stride) {
    const auto piece = [&](int i) { return reinterpret_cast<__m128i*>(to + i * stride); };
    _mm_storeu_si128(piece(0), _mm512_extracti32x4_epi32(bytes, 0));
    _mm_storeu_si128(piece(1), _mm512_extracti32x4_epi32(bytes, 1));
    _mm_storeu_si128(piece(2), _mm512_extracti32x4_epi32(bytes, 2));
    _mm_storeu_si128(piece(3), _mm512_extracti32x4_epi32(bytes, 3));
  }

  struct Table {
    const uint8_t* entries;

    Bytes at(Bytes codes) const {
      const __m512i even = at_low_bytes(codes);
      const __m512i odd = at_low_bytes(_mm512_srli_epi16(codes, 8));
      return _mm512_mask_blend_epi8(0xAAAAAAAAAAAAAAAA, even, _mm512_slli_epi16(odd, 8));
    }

    // Without VBMI the narrowest permutation is of 16 bits, so entries are fetched in pairs.
    __m512i at_low_bytes(__m512i codes) const {
      const __m512i index = _mm512_srli_epi16(codes, 1);
      const auto half = [&](int first) {
        return _mm512_permutex2var_epi16(_mm512_loadu_si512(entries + first), index,
                                         _mm512_loadu_si512(entries + first + 64));
      };
      const auto has = [&](int16_t bit) {
        return _mm512_test_epi16_mask(codes, _mm512_set1_epi16(bit));
      };
      const __m512i pairs = _mm512_mask_blend_epi16(has(128), half(0), half(128));
      return _mm512_mask_srli_epi16(pairs, has(1), pairs, 8);
    }
  };
};

}  // namespace exactq::kernels
