#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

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

  static bool all(const auto& lanes) { return xsimd::all(lanes); }
  static bool any(const auto& lanes) { return xsimd::any(lanes); }
  static Floats to_floats(Ints values) { return xsimd::to_float(values); }

  template <class Reals>
  static Reals multiply_add(Reals a, Reals b, Reals c) {
    return xsimd::fma(a, b, c);
  }

  static Floats max_distance(Floats distance, Floats values) {
    return xsimd::max(distance, xsimd::abs(values - xsimd::nearbyint(values)));
  }
};

}  // namespace exactq::kernels
