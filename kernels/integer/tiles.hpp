#pragma once

#include "kernels/integer/loops.hpp"
#include "kernels/kernels.hpp"

// The sums that a product holds in registers, and the step that adds one tap to them.
namespace exactq::kernels {

// In every lane.
template <class Simd>
[[gnu::always_inline]] static inline typename Simd::Ints quad_at(const uint8_t* codes) {
  int32_t quad;
  __builtin_memcpy(&quad, codes, sizeof quad);
  return typename Simd::Ints(quad);
}

template <class Simd>
[[gnu::always_inline]] static inline void add_dot(typename Simd::Ints& sums,
                                                  const typename Simd::Quads& codes,
                                                  const typename Simd::Quads& weights) {
  sums = Simd::dot(sums, codes, weights);
  Simd::keep_order(sums);
}

// If kIsUnpacked, the panel holds Simd::Quads in place of bytes.
template <class Simd, int kRows, int kVectors, bool kIsUnpacked = false>
struct WholeTile {
  using Ints = typename Simd::Ints;
  static constexpr int kHeight = kRows;
  Ints sums[kRows][kVectors];

  explicit WholeTile(const Ints (&initial)[kVectors]) {
    unroll<kRows * kVectors>(
        [&](int k) { sums[k / kVectors][k % kVectors] = initial[k % kVectors]; });
  }

  [[gnu::always_inline]] void add(const uint8_t* const (&rows)[kRows], int64_t tap,
                                  const int8_t* panel) {
    typename Simd::Quads weights[kVectors];
    unroll<kVectors>([&](int i) {
      weights[i] = kIsUnpacked ? reinterpret_cast<const typename Simd::Quads*>(panel)[i]
                               : Simd::load_weight_quads(panel + i * Simd::kLanes * kQuad);
    });
    unroll<kRows>([&](int row) {
      const auto codes = Simd::code_quads(quad_at<Simd>(rows[row] + tap));
      unroll<kVectors>([&](int i) { add_dot<Simd>(sums[row][i], codes, weights[i]); });
    });
  }

  void finish() {}
};

// For columns that fill at most half of the last vector, which two rows then share.
template <class Simd, int kRows, int kVectors>
struct PairedTile : WholeTile<Simd, kRows, kVectors> {
  using Ints = typename Simd::Ints;
  using WholeTile<Simd, kRows, kVectors>::sums;
  static constexpr int kLast = kVectors - 1;

  explicit PairedTile(const Ints (&initial)[kVectors]) : WholeTile<Simd, kRows, kVectors>(initial) {
    unroll<kRows / 2>(
        [&](int pair) { sums[2 * pair][kLast] = Simd::twice_first_half(initial[kLast]); });
  }

  [[gnu::always_inline]] void add(const uint8_t* const (&rows)[kRows], int64_t tap,
                                  const int8_t* panel) {
    Ints weights[kVectors];
    unroll<kVectors>(
        [&](int i) { weights[i] = Simd::load_weight_quads(panel + i * Simd::kLanes * kQuad); });
    weights[kLast] = Simd::twice_first_half(weights[kLast]);
    unroll<kRows / 2>([&](int pair) {
      const int row = 2 * pair;
      const Ints codes[2] = {quad_at<Simd>(rows[row] + tap), quad_at<Simd>(rows[row + 1] + tap)};
      unroll<2 * kLast>(
          [&](int k) { add_dot<Simd>(sums[row + k % 2][k / 2], codes[k % 2], weights[k / 2]); });
      add_dot<Simd>(sums[row][kLast], Simd::half_of_each(codes[0], codes[1]), weights[kLast]);
    });
  }

  void finish() {
    unroll<kRows / 2>([&](int pair) {
      sums[2 * pair + 1][kLast] = Simd::twice_second_half(sums[2 * pair][kLast]);
    });
  }
};

}  // namespace exactq::kernels
