#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

#include "kernels/simd/fused.hpp"

#include "kernels/simd/half.hpp"

namespace exactq::kernels {

// The primitives of scalar.hpp that xsimd has for every vector ISA.
template <class Architecture>
struct Batches {
  template <class T>
  using Batch = xsimd::batch<T, Architecture>;
  using Ints = Batch<int32_t>;
  using Floats = Batch<float>;
  using Bytes = Batch<uint8_t>;

  static constexpr int kLanes = Ints::size;
  static constexpr bool kPairsRows = false;
  static constexpr bool kUnpacksWeights = false;

  static bool all(const auto& lanes) { return xsimd::all(lanes); }
  static bool any(const auto& lanes) { return xsimd::any(lanes); }
  static void deal(auto& /*row*/) {}
  static Floats to_floats(Ints values) { return xsimd::to_float(values); }
  static Ints round(Floats values) { return xsimd::to_int(xsimd::nearbyint(values)); }

  template <class Reals>
  static Reals multiply_add(Reals a, Reals b, Reals c) {
    return fused(a, b, c);
  }

  static Ints min_low_half(Ints a, Ints b) {
    using Halves = Batch<uint16_t>;
    return xsimd::bitwise_cast<Ints>(
        xsimd::min(xsimd::bitwise_cast<Halves>(a), xsimd::bitwise_cast<Halves>(b)));
  }

  static bool any_low_half_at_most(Ints values, Ints limits) {
    return xsimd::any((values & Ints(0xFFFF)) <= limits);
  }

  static Bytes clamp(Bytes block, uint8_t low, uint8_t high) {
    return xsimd::min(xsimd::max(block, Bytes(low)), Bytes(high));
  }

  // min(values, 2^30). Against a positive bound floats compare as their bits do, and more of a
  // core's pipes can compare integers.
  static Floats capped(Floats values) {
    return xsimd::bitwise_cast<Floats>(
        xsimd::min(xsimd::bitwise_cast<Ints>(values), xsimd::bitwise_cast<Ints>(Floats(0x1p30F))));
  }
};

}  // namespace exactq::kernels
