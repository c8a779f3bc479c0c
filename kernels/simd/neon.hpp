#pragma once

#include "kernels/simd/batches.hpp"
#include "kernels/simd/neon_ieee.hpp"

namespace exactq::kernels {

// See scalar.hpp for what each primitive means.
struct Neon : Batches<xsimd::neon64> {
  static constexpr int kTileVectors = 4;
  static constexpr int tile_rows(int vectors) { return vectors <= 2 ? 6 : 4; }

  // SDOT takes int8 on both sides. So codes go in less 128, and the weights bring along the part
  // that this leaves out: code * weight = (code - 128) * weight + 128 * weight.
  struct Quads {
    int8x16_t bytes;
    int32x4_t left_out;
  };
  static Quads code_quads(Ints words) {
    return {veorq_s8(vreinterpretq_s8_s32(words), vdupq_n_s8(-128)), vdupq_n_s32(0)};
  }
  static Quads load_weight_quads(const int8_t* from) {
    const int8x16_t bytes = vld1q_s8(from);
    return {bytes, vnegq_s32(vdotq_s32(vdupq_n_s32(0), bytes, vdupq_n_s8(-128)))};
  }
  static Ints dot(Ints sums, const Quads& codes, const Quads& weights) {
    return vaddq_s32(sums, vdotq_s32(weights.left_out, codes.bytes, weights.bytes));
  }

  static void keep_order(Ints /*sums*/) {}

  using Dealt = Neon;

  static Ints widen(const uint8_t* from) {
    uint32_t word;
    __builtin_memcpy(&word, from, sizeof word);
    return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(word)))));
  }

  static void interleave(const uint8_t* const (&rows)[4], Ints (&quads)[4]) {
    const uint8x16x2_t first = vzipq_u8(vld1q_u8(rows[0]), vld1q_u8(rows[1]));
    const uint8x16x2_t second = vzipq_u8(vld1q_u8(rows[2]), vld1q_u8(rows[3]));
    for (int half = 0; half < 2; ++half) {
      const uint16x8x2_t zipped =
          vzipq_u16(vreinterpretq_u16_u8(first.val[half]), vreinterpretq_u16_u8(second.val[half]));
      quads[2 * half] = vreinterpretq_s32_u16(zipped.val[0]);
      quads[2 * half + 1] = vreinterpretq_s32_u16(zipped.val[1]);
    }
  }

  static Ints round_saturating(Floats values) { return vcvtnq_s32_f32(capped(values)); }
  static Ints round_positive(Floats values) { return vcvtnq_s32_f32(values); }

  static uint32_t at_most(Ints a, Ints b) {
    return vaddvq_u32(vandq_u32(vcleq_s32(a, b), uint32x4_t{1, 2, 4, 8}));
  }

  static void store_first(Bytes bytes, int64_t count, uint8_t* to) {
    if (count >= 16) {
      bytes.store_unaligned(to);
    } else {
      uint8_t whole[16];
      bytes.store_unaligned(whole);
      __builtin_memcpy(to, whole, count);
    }
  }

  static Ints fuse_bits(Ints bits, Floats b, Floats c) {
    return vreinterpretq_s32_f32(vfmaq_f32(c, vreinterpretq_f32_s32(bits), b));
  }

  template <Half kHalf, int kVectors>
  static Bytes narrow(const Ints (&values)[kVectors]) {
    const auto narrowed = [&](int first) {
      return vqmovun_s16(vuzpq_s16(vreinterpretq_s16_s32(values[first % kVectors]),
                                   vreinterpretq_s16_s32(values[(first + 1) % kVectors]))
                             .val[kHalf == Half::High ? 1 : 0]);
    };
    return vcombine_u8(narrowed(0), narrowed(2));
  }

  using Count = int64_t;
  template <int kVectors>
  static void store_block(Bytes block, Count count, uint8_t* to) {
    store_first(block, count, to);
  }

  static Bytes zip_low(Bytes a, Bytes b) { return vzip1q_u8(a, b); }
  static Bytes zip_high(Bytes a, Bytes b) { return vzip2q_u8(a, b); }
  static void store_pieces(Bytes bytes, uint8_t* to, int64_t /*stride*/) {
    bytes.store_unaligned(to);
  }

  struct Table {
    const uint8_t* entries;

    // Sixty-four entries at a time. A code outside them leaves its lane as it is.
    Bytes at(Bytes codes) const {
      Bytes found(uint8_t{0});
      for (int first = 0; first < 256; first += 64, codes -= Bytes(uint8_t{64})) {
        found = vqtbx4q_u8(found, vld1q_u8_x4(entries + first), codes);
      }
      return found;
    }
  };
};

}  // namespace exactq::kernels
