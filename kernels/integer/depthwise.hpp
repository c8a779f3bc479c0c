#pragma once

#include "kernels/integer/row_writers.hpp"

// Windows over each channel by itself: depthwise convolution and pooling.
namespace exactq::kernels {

// Interleaves the taps in fours, so that a dot product sums four taps of each channel.
template <class Simd, int kVectors>
[[gnu::always_inline]] static inline void sum_window(const Windows& windows, const uint8_t* codes,
                                                     const int8_t* panel,
                                                     typename Simd::Ints (&sums)[kVectors]) {
  for (int64_t tap = 0; tap < windows.tap_count; tap += kQuad) {
    const auto at = [&](int k) {
      return codes + windows.taps[smaller(tap + k, windows.tap_count - 1)];
    };
    typename Simd::Ints quads[kBlockVectors];
    Simd::interleave({at(0), at(1), at(2), at(3)}, quads);
    unroll<kVectors>([&](int vector) {
      const int8_t* weights = panel + tap * kBlock<Simd> + vector * Simd::kLanes * kQuad;
      sums[vector] = Simd::dot(sums[vector], Simd::code_quads(quads[vector]),
                               Simd::load_weight_quads(weights));
    });
  }
}

template <class Simd, int kVectors, class Writer>
static void depthwise_block(const Product& product, int64_t first_row, int64_t first_column,
                            const Writer& writer) {
  using Ints = typename Simd::Ints;
  const Windows& windows = product.windows;
  const int64_t column_bytes = (windows.tap_count + kQuad - 1) / kQuad * kQuad;
  for (int64_t row = first_row; row < smaller(first_row + kMaxBand, windows.row_count); ++row) {
    const uint8_t* const codes = windows.codes + windows.rows[row] + first_column;
    Ints sums[kVectors];
    start_row<Simd>(writer, product.initial + first_column, sums);
    sum_window<Simd>(windows, codes, product.weights + first_column * column_bytes, sums);
    if (product.weight_offsets != nullptr) {
      Ints code_sums[kVectors];
      unroll<kVectors>([&](int vector) { code_sums[vector] = Ints(0); });
      sum_window<Simd>(windows, codes, product.ones, code_sums);
      add_weight_offsets<Simd>(product.weight_offsets + first_column, sums,
                               [&](int vector) { return code_sums[vector]; });
    }
    writer.write(sums, product.sink.rows[row]);
  }
}

template <class Simd>
static void multiply_depthwise(const Product& product) {
  for (int64_t row = 0; row < product.windows.row_count; row += kMaxBand) {
    for (int64_t column = 0; column < product.columns; column += kBlock<Simd>) {
      with_vectors_for<Simd, kBlockVectors>(product.columns - column, [&]<int kVectors> {
        with_writer<Simd, kVectors>(product.sink, column, product.columns, [&](const auto& writer) {
          depthwise_block<Simd, kVectors>(product, row, column, writer);
        });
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
