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

  static void keep_order(Ints sums) { __asm__ volatile("" : : "v"(static_cast<__m512i>(sums))); }

  static constexpr bool kPairsRows = true;
  static Ints twice_first_half(Ints a) { return _mm512_broadcast_i64x4(_mm512_castsi512_si256(a)); }
  static Ints twice_second_half(Ints a) { return _mm512_shuffle_i64x2(a, a, 0xEE); }
  static Ints half_of_each(Ints a, Ints b) {
    __mmask16 second = 0xFF00;
    // Else Clang makes it a shuffle, which takes a turn from the dot products.
    __asm__("" : "+k"(second));
    return _mm512_mask_blend_epi32(second, a, b);
  }

  static Ints widen(const uint8_t* from) {
    return _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }

  static void interleave(const uint8_t* const (&rows)[4], Ints (&quads)[4]) {
    const auto load = [&](int row) { return transposed_words(_mm512_loadu_si512(rows[row])); };
    unpack(load(0), load(1), load(2), load(3), quads);
  }

  struct Dealt;

  static Ints round(Floats values) { return _mm512_cvtps_epi32(values); }
  static Ints round_saturating(Floats values) { return round(capped(values)); }
  // A negative value gives -1, which is no close call.
  static Ints round_positive(Floats values) { return _mm512_cvtps_epu32(values); }

  static uint32_t at_most(Ints a, Ints b) { return _mm512_cmple_epi32_mask(a, b); }
  static bool any_low_half_at_most(Ints values, Ints limits) {
    return _mm512_mask_cmple_epu16_mask(0x55555555, values, limits) != 0;
  }

  static Ints fuse_bits(Ints bits, Floats b, Floats c) {
    return _mm512_castps_si512(_mm512_fmadd_ps(_mm512_castsi512_ps(bits), b, c));
  }

  template <Half kHalf, int kVectors>
  static Bytes narrow(const Ints (&values)[kVectors]) {
    if constexpr (kVectors <= 2) {
      return _mm512_castsi256_si512(_mm512_cvtusepi16_epi8(
          _mm512_max_epi16(halves<kHalf>(values[0], values[kVectors - 1]), __m512i{})));
    } else if constexpr (kHalf == Half::High) {
      return _mm512_permutexvar_epi64(
          opaque(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7)),
          _mm512_packus_epi16(halves<kHalf>(values[0], values[1]),
                              halves<kHalf>(values[2], values[kVectors - 1])));
    } else {
      // Low halves come straight from dot products, which share a pipe with shuffles but not
      // shifts.
      const auto alternated = [&](int first) -> __m512i {
        if (first + 1 == kVectors) return values[first];
        return _mm512_mask_blend_epi16(0xAAAAAAAA, values[first],
                                       opaque(_mm512_slli_epi32(values[first + 1], 16)));
      };
      const __m512i bytes = _mm512_packus_epi16(alternated(0), alternated(2));
      return transposed_words(_mm512_shuffle_epi8(
          bytes, opaque(_mm512_set4_epi32(0x0F0D0B09, 0x0E0C0A08, 0x07050301, 0x06040200))));
    }
  }

  struct Count {
    explicit Count(int64_t count) : mask(count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1) {}
    __mmask64 mask;
  };

  // A narrow store crosses fewer cache lines.
  template <int kVectors>
  static void store_block(Bytes block, Count count, uint8_t* to) {
    if constexpr (kVectors == 1) {
      _mm_mask_storeu_epi8(to, static_cast<__mmask16>(count.mask), _mm512_castsi512_si128(block));
    } else if constexpr (kVectors == 2) {
      _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(count.mask),
                              _mm512_castsi512_si256(block));
    } else {
      _mm512_mask_storeu_epi8(to, count.mask, block);
    }
  }

  static void store_first(Bytes bytes, int64_t count, uint8_t* to) {
    store_block<4>(bytes, Count(count), to);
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

 protected:
  // Short of registers, Clang would store a constant compressed, and expand it at each use.
  static __m512i opaque(__m512i constant) {
    __asm__("" : "+v"(constant));
    return constant;
  }

  // As a square of 4 by 4.
  static __m512i transposed_words(__m512i words) {
    return _mm512_permutexvar_epi32(
        opaque(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15)), words);
  }

  // Quads of the bytes of four vectors. Each quarter of these feeds the same quarter of all
  // results.
  static void unpack(__m512i a, __m512i b, __m512i c, __m512i d, Ints (&quads)[4]) {
    quads[0] = _mm512_unpacklo_epi16(_mm512_unpacklo_epi8(a, b), _mm512_unpacklo_epi8(c, d));
    quads[1] = _mm512_unpackhi_epi16(_mm512_unpacklo_epi8(a, b), _mm512_unpacklo_epi8(c, d));
    quads[2] = _mm512_unpacklo_epi16(_mm512_unpackhi_epi8(a, b), _mm512_unpackhi_epi8(c, d));
    quads[3] = _mm512_unpackhi_epi16(_mm512_unpackhi_epi8(a, b), _mm512_unpackhi_epi8(c, d));
  }

  // The halves of a's lanes, and then of b's.
  template <Half kHalf>
  static __m512i halves(__m512i a, __m512i b) {
    return halves_at<kHalf>(
        _mm512_set_epi16(62, 60, 58, 56, 54, 52, 50, 48, 46, 44, 42, 40, 38, 36, 34, 32, 30, 28, 26,
                         24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0),
        a, b);
  }

  template <Half kHalf>
  static __m512i halves_at(__m512i low_halves, __m512i a, __m512i b) {
    const __m512i step = _mm512_set1_epi16(kHalf == Half::High ? 1 : 0);
    return _mm512_permutex2var_epi16(a, opaque(_mm512_add_epi16(low_halves, step)), b);
  }
};

// Quarter q of vector i has the lanes of quarter i of vector q, which is how unpacking leaves them.
struct Avx512Vnni::Dealt : Avx512Vnni {
  template <class Batch>
  static void deal(Batch (&row)[4]) {
    const auto bits = [&](int i) -> __m512i { return xsimd::bitwise_cast<Ints>(row[i]); };
    const __m512i pairs[4] = {
        _mm512_shuffle_i32x4(bits(0), bits(1), 0x44), _mm512_shuffle_i32x4(bits(2), bits(3), 0x44),
        _mm512_shuffle_i32x4(bits(0), bits(1), 0xEE), _mm512_shuffle_i32x4(bits(2), bits(3), 0xEE)};
    row[0] = xsimd::bitwise_cast<Batch>(Ints(_mm512_shuffle_i32x4(pairs[0], pairs[1], 0x88)));
    row[1] = xsimd::bitwise_cast<Batch>(Ints(_mm512_shuffle_i32x4(pairs[0], pairs[1], 0xDD)));
    row[2] = xsimd::bitwise_cast<Batch>(Ints(_mm512_shuffle_i32x4(pairs[2], pairs[3], 0x88)));
    row[3] = xsimd::bitwise_cast<Batch>(Ints(_mm512_shuffle_i32x4(pairs[2], pairs[3], 0xDD)));
  }

  static void interleave(const uint8_t* const (&rows)[4], Ints (&quads)[4]) {
    const auto load = [&](int row) { return _mm512_loadu_si512(rows[row]); };
    unpack(load(0), load(1), load(2), load(3), quads);
  }

  template <Half kHalf>
  static Bytes narrow(const Ints (&values)[4]) {
    const __m512i by_quarters =
        _mm512_set_epi16(62, 60, 58, 56, 30, 28, 26, 24, 54, 52, 50, 48, 22, 20, 18, 16, 46, 44, 42,
                         40, 14, 12, 10, 8, 38, 36, 34, 32, 6, 4, 2, 0);
    return _mm512_packus_epi16(halves_at<kHalf>(by_quarters, values[0], values[1]),
                               halves_at<kHalf>(by_quarters, values[2], values[3]));
  }
};

}  // namespace exactq::kernels
