#pragma once

#include <immintrin.h>

#include "kernels/simd/batches.hpp"

namespace exactq::kernels {

// See scalar.hpp for what each primitive means.
struct Avx2 : Batches<xsimd::fma3<xsimd::avx2>> {
  static constexpr int kTileVectors = 2;
  static constexpr int tile_rows(int vectors) { return vectors == 1 ? 6 : 4; }

  // As 16-bit lanes, since vpmaddubsw saturates.
  static constexpr bool kUnpacksWeights = true;
  struct Quads {
    __m256i even;
    __m256i odd;
  };
  static Quads code_quads(Ints words) {
    return {_mm256_and_si256(words, _mm256_set1_epi16(0xFF)), _mm256_srli_epi16(words, 8)};
  }
  static Quads load_weight_quads(const int8_t* from) {
    const __m256i words = load(from);
    // Times 1 and 0, which is the shortest way to extend the low byte's sign.
    return {_mm256_maddubs_epi16(_mm256_set1_epi16(1), words), _mm256_srai_epi16(words, 8)};
  }
  static Ints dot(Ints sums, const Quads& codes, const Quads& weights) {
    return sums + Ints(_mm256_madd_epi16(codes.even, weights.even)) +
           Ints(_mm256_madd_epi16(codes.odd, weights.odd));
  }

  static void keep_order(Ints sums) { __asm__ volatile("" : : "v"(static_cast<__m256i>(sums))); }

  using Dealt = Avx2;

  static Ints widen(const uint8_t* from) { return _mm256_cvtepu8_epi32(_mm_loadu_si64(from)); }

  static void interleave(const uint8_t* const (&rows)[4], Ints (&quads)[4]) {
    // Unpacking stays within 128 bits, so the words are dealt to the halves first.
    const auto dealt = [&](int row) {
      return _mm256_permutevar8x32_epi32(load(rows[row]),
                                         _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
    };
    const __m256i a = dealt(0), b = dealt(1), c = dealt(2), d = dealt(3);
    quads[0] = _mm256_unpacklo_epi16(_mm256_unpacklo_epi8(a, b), _mm256_unpacklo_epi8(c, d));
    quads[1] = _mm256_unpackhi_epi16(_mm256_unpacklo_epi8(a, b), _mm256_unpacklo_epi8(c, d));
    quads[2] = _mm256_unpacklo_epi16(_mm256_unpackhi_epi8(a, b), _mm256_unpackhi_epi8(c, d));
    quads[3] = _mm256_unpackhi_epi16(_mm256_unpackhi_epi8(a, b), _mm256_unpackhi_epi8(c, d));
  }

  static Ints round(Floats values) { return _mm256_cvtps_epi32(values); }
  static Ints round_saturating(Floats values) { return round(capped(values)); }
  static Ints round_positive(Floats values) { return round(values); }

  static uint32_t at_most(Ints a, Ints b) {
    return _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(a, b))) ^ 0xFF;
  }

  static void store_first(Bytes bytes, int64_t count, uint8_t* to) {
    if (count >= 32) {
      bytes.store_unaligned(to);
    } else if (count == 16) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_castsi256_si128(bytes));
    } else {
      uint8_t whole[32];
      bytes.store_unaligned(whole);
      __builtin_memcpy(to, whole, count);
    }
  }

  static Ints fuse_bits(Ints bits, Floats b, Floats c) {
    return _mm256_castps_si256(_mm256_fmadd_ps(_mm256_castsi256_ps(bits), b, c));
  }

  template <Half kHalf, int kVectors>
  static Bytes narrow(const Ints (&values)[kVectors]) {
    const auto half = [&](int i) {
      return (values[i % kVectors] << (kHalf == Half::Low ? 16 : 0)) >> 16;
    };
    return _mm256_permutevar8x32_epi32(_mm256_packus_epi16(_mm256_packs_epi32(half(0), half(1)),
                                                           _mm256_packs_epi32(half(2), half(3))),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }

  using Count = int64_t;
  template <int kVectors>
  static void store_block(Bytes block, Count count, uint8_t* to) {
    store_first(block, count, to);
  }

  static Bytes zip_low(Bytes a, Bytes b) { return _mm256_unpacklo_epi8(a, b); }
  static Bytes zip_high(Bytes a, Bytes b) { return _mm256_unpackhi_epi8(a, b); }
  static void store_pieces(Bytes bytes, uint8_t* to, int64_t stride) {
    _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(to + stride), reinterpret_cast<__m128i*>(to),
                         bytes);
  }

  struct Table {
    const uint8_t* entries;

    // Sixteen entries at a time. A code outside them gets its top bit set, which selects zero.
    Bytes at(Bytes codes) const {
      Bytes found(uint8_t{0});
      for (int first = 0; first < 256; first += 16, codes -= Bytes(uint8_t{16})) {
        const __m256i part = _mm256_broadcastsi128_si256(
            _mm_loadu_si128(reinterpret_cast<const __m128i*>(entries + first)));
        found |= Bytes(_mm256_shuffle_epi8(part, _mm256_adds_epu8(codes, _mm256_set1_epi8(0x70))));
      }
      return found;
    }
  };

 protected:
  static __m256i load(const void* from) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(from));
  }
};

}  // namespace exactq::kernels
