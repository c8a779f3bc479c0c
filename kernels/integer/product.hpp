#pragma once

#include "kernels/integer/sums.hpp"

// Convolutions and matrix products: rows of windows times panels of weights.
namespace exactq::kernels {

struct Panel {
  const int8_t* weights;
  int64_t quad_stride;
  const int32_t* initial;
};

// Sums a tile in registers. Meanwhile it prefetches a cache line from `ahead` on for each tap.
template <class Simd, int kRows, int kVectors>
[[gnu::noinline]] static void multiply_tile(const Windows& windows, int64_t first_row,
                                            const Panel& panel, const int8_t* ahead,
                                            int32_t* tile) {
  using Ints = typename Simd::Ints;
  const uint8_t* rows[kRows];
  Ints sums[kRows][kVectors];
  unroll<kRows>([&](int row) {
    rows[row] = windows.codes + windows.rows[smaller(first_row + row, windows.row_count - 1)];
    unroll<kVectors>([&](int vector) {
      sums[row][vector] = Ints::load_unaligned(panel.initial + vector * Simd::kLanes);
    });
  });
  const int8_t* next_weights = panel.weights;
  const int64_t quad_stride = panel.quad_stride;
  const int64_t* const end = windows.taps + windows.tap_count;
#pragma GCC unroll 1
  for (const int64_t* tap = windows.taps; tap != end; ++tap) {
    typename Simd::Quads weights[kVectors];
    unroll<kVectors>([&](int vector) {
      weights[vector] = Simd::load_weight_quads(next_weights + vector * Simd::kLanes * kQuad);
    });
    next_weights += quad_stride;
    if constexpr (kVectors == Simd::kTileVectors) {
      __builtin_prefetch(ahead, 0, 2);
      ahead += Simd::kLanes * kQuad;
    }
    unroll<kRows>([&](int row) {
      int32_t quad;
      __builtin_memcpy(&quad, rows[row] + *tap, sizeof quad);
      const auto codes = Simd::code_quads(Ints(quad));
      unroll<kVectors>([&](int vector) {
        sums[row][vector] = Simd::dot(sums[row][vector], codes, weights[vector]);
      });
    });
  }
  unroll<kRows>([&](int row) {
    unroll<kVectors>([&](int vector) {
      sums[row][vector].store_unaligned(tile + (row * kVectors + vector) * Simd::kLanes);
    });
  });
}

// The sum of each row's codes.
template <class Simd>
static void sum_rows(const Product& product, int32_t* row_sums) {
  constexpr int kRows = Simd::tile_rows(1);
  alignas(64) const int32_t zeros[Simd::kLanes] = {};
  alignas(64) int32_t tile[kRows * Simd::kLanes];
  const Panel ones{product.ones, product.panel_columns * kQuad, zeros};
  for (int64_t first = 0; first < product.windows.row_count; first += kRows) {
    multiply_tile<Simd, kRows, 1>(product.windows, first, ones, ones.weights, tile);
    for (int64_t row = 0; row < smaller(kRows, product.windows.row_count - first); ++row) {
      row_sums[first + row] = tile[row * Simd::kLanes];
    }
  }
}

template <class Simd, int kVectors>
static void add_weight_offsets(const int32_t* offsets, const int32_t* row_sums, int64_t rows,
                               int32_t* tile) {
  using Ints = typename Simd::Ints;
  for (int64_t row = 0; row < rows; ++row) {
    unroll<kVectors>([&](int vector) {
      int32_t* sums = tile + (row * kVectors + vector) * Simd::kLanes;
      const Ints extra =
          Ints::load_unaligned(offsets + vector * Simd::kLanes) * Ints(row_sums[row]);
      (Ints::load_unaligned(sums) + extra).store_unaligned(sums);
    });
  }
}

template <class Simd, int kVectors>
static void multiply_panel(const Product& product, int64_t first_column, const int32_t* row_sums) {
  constexpr int kRows = Simd::tile_rows(kVectors);
  constexpr int kFewRows = 2;
  const Windows& windows = product.windows;
  const int64_t column_bytes = windows.tap_count * kQuad;
  const Panel panel{product.weights + first_column * column_bytes, product.panel_columns * kQuad,
                    product.initial + first_column};
  const TileWriter<Simd, kVectors> writer(product.sink, first_column,
                                          product.columns - first_column);
  // The first tiles each fetch a part of the next panel.
  int64_t column_ahead = first_column + product.panel_columns;
  const int64_t last_ahead = smaller(column_ahead + product.panel_columns, product.columns);

  constexpr int64_t kWidth = int64_t{kVectors} * Simd::kLanes;
  static_assert(kRowUnit % kRows == 0);
  alignas(64) int32_t sums[kRowUnit * kWidth];
  for (int64_t first = 0; first < windows.row_count; first += kRowUnit) {
    const int64_t rows = smaller(kRowUnit, windows.row_count - first);
    for (int64_t row = 0; row < rows; column_ahead += Simd::kLanes) {
      const int8_t* ahead =
          column_ahead < last_ahead ? product.weights + column_ahead * column_bytes : panel.weights;
      if (rows - row > kRows - kFewRows) {
        multiply_tile<Simd, kRows, kVectors>(windows, first + row, panel, ahead,
                                             sums + row * kWidth);
        row += kRows;
      } else {
        multiply_tile<Simd, kFewRows, kVectors>(windows, first + row, panel, ahead,
                                                sums + row * kWidth);
        row += kFewRows;
      }
    }
    if (product.weight_offsets != nullptr) {
      add_weight_offsets<Simd, kVectors>(product.weight_offsets + first_column, row_sums + first,
                                         rows, sums);
    }
    writer.write(sums, first, rows);
  }
}

template <class Simd>
static void multiply(const Product& product) {
  int32_t row_sums[kMaxRows];
  if (product.weight_offsets != nullptr) sum_rows<Simd>(product, row_sums);
  for (int64_t column = 0; column < product.columns; column += product.panel_columns) {
    with_vectors_for<Simd, Simd::kTileVectors>(
        smaller(product.panel_columns, product.columns - column),
        [&]<int kVectors> { multiply_panel<Simd, kVectors>(product, column, row_sums); });
  }
}

}  // namespace exactq::kernels
