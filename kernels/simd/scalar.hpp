#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/simd/half.hpp"

namespace exactq::kernels {

// What the kernels use of xsimd::batch, with one lane.
template <class T>
struct Lane {
  static constexpr size_t size = 1;
  T value;

  Lane() = default;
  explicit Lane(T only) : value(only) {}

  static Lane load_unaligned(const T* from) { return Lane(*from); }
  void store_unaligned(T* to) const { *to = value; }

  friend Lane operator+(Lane a, Lane b) { return Lane(a.value + b.value); }
  friend Lane operator-(Lane a, Lane b) { return Lane(a.value - b.value); }
  friend Lane operator*(Lane a, Lane b) { return Lane(a.value * b.value); }
  friend Lane operator/(Lane a, Lane b) { return Lane(a.value / b.value); }
  friend Lane operator&(Lane a, Lane b)
    requires std::is_integral_v<T>
  {
    return Lane(a.value & b.value);
  }
  friend bool operator<(Lane a, Lane b) { return a.value < b.value; }
  friend Lane min(Lane a, Lane b) { return Lane(std::min(a.value, b.value)); }
  friend Lane max(Lane a, Lane b) { return Lane(std::max(a.value, b.value)); }
  friend Lane abs(Lane a) { return Lane(std::abs(a.value)); }
  friend Lane nearbyint(Lane a) { return Lane(std::rint(a.value)); }
  friend bool isnan(Lane a) { return std::isnan(a.value); }
};

// The primitives that an ISA provides, in the form that defines them.
struct Scalar {
  template <class T>
  using Batch = Lane<T>;
  using Ints = Batch<int32_t>;
  using Floats = Batch<float>;

  static constexpr int kLanes = 1;
  // The sums that a product holds in registers: at most kTileVectors across, and so many rows.
  static constexpr int kTileVectors = 4;
  static constexpr int tile_rows(int /*vectors*/) { return 3; }

  // Whether a wide vector can be shared by two rows. Then Quads are Ints, and the ISA has
  // twice_first_half(a), twice_second_half(a), and half_of_each(a, b): a's first and b's second.
  static constexpr bool kPairsRows = false;
  // Whether `load_weight_quads` is worth doing just once for many rows.
  static constexpr bool kUnpacksWeights = false;

  static bool all(bool lanes) { return lanes; }
  static bool any(bool lanes) { return lanes; }

  // A quad of uint8 or of int8 in each lane, in the form that `dot` takes.
  struct Quads {
    int32_t bytes[4];
  };
  static Quads code_quads(Ints words) {
    uint8_t bytes[4];
    std::memcpy(bytes, &words.value, sizeof bytes);
    return {{bytes[0], bytes[1], bytes[2], bytes[3]}};
  }
  static Quads load_weight_quads(const int8_t* from) {
    return {{from[0], from[1], from[2], from[3]}};
  }

  // Adds the four products of each lane, exactly.
  static Ints dot(Ints sums, const Quads& codes, const Quads& weights) {
    return Ints(sums.value + codes.bytes[0] * weights.bytes[0] + codes.bytes[1] * weights.bytes[1] +
                codes.bytes[2] * weights.bytes[2] + codes.bytes[3] * weights.bytes[3]);
  }

  // Has these sums computed before any later load. Else a compiler may load all of a tile's codes
  // first, and run out of registers.
  static void keep_order(Ints /*sums*/) {}

  // A byte for each lane.
  static Ints widen(const uint8_t* from) { return Ints(*from); }

  // Reads 4 * kLanes bytes of each row. Lane i of the result has the quad of their bytes i.
  static void interleave(const uint8_t* const (&rows)[4], Ints (&quads)[4]) {
    for (int i = 0; i < 4; ++i) {
      const uint8_t quad[4] = {rows[0][i], rows[1][i], rows[2][i], rows[3][i]};
      std::memcpy(&quads[i].value, quad, sizeof quad);
    }
  }

  // The same primitives for rows of 4 vectors, with the lanes in the order that is quickest for
  // `interleave` and `narrow`. Its `deal` takes a row from the natural order to that one, or back.
  using Dealt = Scalar;
  static void deal(auto& /*row*/) {}

  static Floats to_floats(Ints values) { return Floats(static_cast<float>(values.value)); }

  // Fused or not.
  template <class Reals>
  static Reals multiply_add(Reals a, Reals b, Reals c) {
    return a * b + c;
  }

  // The nearest integer. It stops at 2^30, and somewhere from -2^30 to -2^31.
  static Ints round_saturating(Floats values) {
    // Adding 1.5 * 2^52 leaves a double no fraction.
    const double clamped = values.value > -0x1p30F ? std::min(values.value, 0x1p30F) : -0x1p30F;
    return Ints(static_cast<int32_t>(clamped + 0x1.8p52 - 0x1.8p52));
  }

  // The same for values of at most 2^30 in magnitude. Others, and NaN, give any integer.
  static Ints round(Floats values) { return round_saturating(values); }

  // For values from -2^30 to 2^31: the nearest integer, or any negative one if that is negative.
  static Ints round_positive(Floats values) {
    return Ints(static_cast<int32_t>(std::max<double>(values.value, -1) + 0x1.8p52 - 0x1.8p52));
  }

  // The low 16 bits of each lane are the smaller of the two's.
  static Ints min_low_half(Ints a, Ints b) {
    return Ints(std::min(a.value & 0xFFFF, b.value & 0xFFFF));
  }

  // A bit for each lane where a <= b.
  static uint32_t at_most(Ints a, Ints b) { return a.value <= b.value ? 1 : 0; }

  // Whether the low 16 bits of some lane are at most the limit, which has no others.
  static bool any_low_half_at_most(Ints values, Ints limits) {
    return (values.value & 0xFFFF) <= limits.value;
  }

  // The bits of a * b + c, rounded once, where a is the float with the given bits. Only for a whole
  // c and a result from 2^23 to 2^24, if a * b is less than 2^15 from 1.5 * 2^23 - c.
  static Ints fuse_bits(Ints bits, Floats b, Floats c) {
    const double line = double{std::bit_cast<float>(bits.value)} * b.value + (c.value - 0x1.8p23);
    return Ints(std::bit_cast<int32_t>(static_cast<float>(line + 0x1.8p52 - 0x1.8p52 + 0x1.8p23)));
  }

  // A block of bytes, from a half of each lane of up to 4 vectors: as int16, and saturated.
  using Block = std::array<uint8_t, 4>;
  template <Half kHalf, int kVectors>
  static Block narrow(const Ints (&values)[kVectors]) {
    Block block{};
    for (int i = 0; i < kVectors; ++i) {
      const auto half = static_cast<int16_t>(values[i].value >> (kHalf == Half::High ? 16 : 0));
      block[i] = static_cast<uint8_t>(std::clamp<int>(half, 0, UINT8_MAX));
    }
    return block;
  }

  static Block clamp(Block block, uint8_t low, uint8_t high) {
    for (uint8_t& byte : block) byte = std::clamp(byte, low, high);
    return block;
  }

  // Writes the first `count` bytes, or all if there are fewer. They came from kVectors.
  using Count = int64_t;
  template <int kVectors>
  static void store_block(Block block, Count count, uint8_t* to) {
    for (int i = 0; i < kVectors && i < count; ++i) to[i] = block[i];
  }

  static void store_first(Batch<uint8_t> bytes, int64_t /*count*/, uint8_t* to) {
    *to = bytes.value;
  }

  // A vector ISA also transposes, on each 16 bytes of a vector by themselves:
  // - zip_low(a, b) and zip_high(a, b) alternate the first or the last 8 bytes of a and b;
  // - store_pieces(bytes, to, stride) writes them, `stride` apart.

  // 256 bytes.
  struct Table {
    const uint8_t* entries;
    Batch<uint8_t> at(Batch<uint8_t> codes) const { return Batch<uint8_t>(entries[codes.value]); }
  };
};

}  // namespace exactq::kernels
