#pragma once

#include "kernels/integer/sums.hpp"

// Windows over each channel by itself: depthwise convolution and pooling.
namespace exactq::kernels {

inline constexpr int64_t kDepthwiseRows = 16;

// Interleaves the taps in fours, so that a dot product sums four taps of each channel.
// kTaps is their number, or 0 if that is known only at run time.
template <class Simd, int kVectors, int kTaps>
[[gnu::noinline]] static void depthwise_tile(const Windows& windows, const int8_t* __restrict panel,
                                             const int32_t* __restrict initial,
                                             int32_t* __restrict tile) {
  using Ints = typename Simd::Ints;
  const int64_t tap_count = kTaps != 0 ? kTaps : windows.tap_count;
  const int64_t* const taps = windows.taps;
  for (int64_t row = 0; row < windows.row_count; ++row, tile += kVectors * Simd::kLanes) {
    const uint8_t* const codes = windows.codes + windows.rows[row];
    Ints sums[kVectors];
    Ints quads[kBlockVectors];
    const auto add_quads = [&](int64_t tap) {
      unroll<kVectors>([&](int vector) {
        const int8_t* weights = panel + tap * kBlock<Simd> + vector * Simd::kLanes * kQuad;
        sums[vector] = Simd::dot(sums[vector], Simd::code_quads(quads[vector]),
                                 Simd::load_weight_quads(weights));
      });
    };
    unroll<kVectors>(
        [&](int vector) { sums[vector] = Ints::load_unaligned(initial + vector * Simd::kLanes); });
    int64_t tap = 0;
#pragma GCC unroll 2
    for (; tap + 1 < tap_count; tap += kQuad) {
      const auto at = [&](int k) { return codes + taps[smaller(tap + k, tap_count - 1)]; };
      Simd::interleave({at(0), at(1), at(2), at(3)}, quads);
      add_quads(tap);
    }
    // A square window of odd size leaves one tap, which needs no interleaving.
    if (tap < tap_count) {
      unroll<kVectors>([&](int vector) {
        quads[vector] = Simd::widen(codes + taps[tap] + vector * Simd::kLanes);
      });
      add_quads(tap);
    }
    unroll<kVectors>(
        [&](int vector) { sums[vector].store_unaligned(tile + vector * Simd::kLanes); });
  }
}

template <class Simd, int kVectors>
static void depthwise_block(const Product& product, int64_t first_row, int64_t first_column) {
  constexpr int64_t kWidth = int64_t{kVectors} * Simd::kLanes;
  constexpr int kThreeByThree = 9;
  Windows windows = product.windows;
  windows.codes += first_column;
  windows.rows += first_row;
  windows.row_count = smaller(kDepthwiseRows, windows.row_count - first_row);
  const auto sum = windows.tap_count == kThreeByThree
                       ? depthwise_tile<Simd, kVectors, kThreeByThree>
                       : depthwise_tile<Simd, kVectors, 0>;
  const int64_t column_bytes = (windows.tap_count + kQuad - 1) / kQuad * kQuad;

  alignas(64) int32_t tile[kDepthwiseRows * kWidth];
  sum(windows, product.weights + first_column * column_bytes, product.initial + first_column, tile);
  if (product.weight_offsets != nullptr) {
    alignas(64) const int32_t zeros[kWidth] = {};
    alignas(64) int32_t code_sums[kDepthwiseRows * kWidth];
    sum(windows, product.ones, zeros, code_sums);
    using Ints = typename Simd::Ints;
    for (int64_t i = 0; i < windows.row_count * kWidth; i += Simd::kLanes) {
      const Ints offsets = Ints::load_unaligned(product.weight_offsets + first_column + i % kWidth);
      (Ints::load_unaligned(tile + i) + offsets * Ints::load_unaligned(code_sums + i))
          .store_unaligned(tile + i);
    }
  }
  TileWriter<Simd, kVectors>(product.sink, first_column, product.columns - first_column)
      .write(tile, first_row, windows.row_count);
}

template <class Simd>
static void multiply_depthwise(const Product& product) {
  for (int64_t row = 0; row < product.windows.row_count; row += kDepthwiseRows) {
    for (int64_t column = 0; column < product.columns; column += kBlock<Simd>) {
      with_vectors_for<Simd, kBlockVectors>(product.columns - column, [&]<int kVectors> {
        depthwise_block<Simd, kVectors>(product, row, column);
      });
    }
  }
}

template <class Simd>
static void maximum(const Windows& windows, int64_t columns, const Sink& sink) {
  using Bytes = typename Simd::template Batch<uint8_t>;
  for (int64_t row = 0; row < windows.row_count; ++row) {
    for (int64_t column = 0; column < columns; column += Bytes::size) {
      const uint8_t* const codes = windows.codes + windows.rows[row] + column;
      Bytes largest(uint8_t{0});
      for (int64_t tap = 0; tap < windows.tap_count; ++tap) {
        largest = max(largest, Bytes::load_unaligned(codes + windows.taps[tap]));
      }
      Simd::store_first(largest, columns - column,
                        static_cast<uint8_t*>(sink.data) + sink.rows[row] + column);
    }
  }
}

}  // namespace exactq::kernels
