#pragma once

#include "kernels/integer/sums.hpp"

// Convolutions and matrix products: rows of windows times panels of weights.
namespace exactq::kernels {

struct Panel {
  const int8_t* weights;
  int64_t quad_stride;
  const int32_t* initial;
};

// Steps through the runs of taps that are not zero in all of a tile's rows.
template <class Simd, int kRows>
class TapRuns {
 public:
  TapRuns(const Windows& windows, int64_t first_row) : group_size_(windows.tap_count) {
    const ZeroTaps& zeros = windows.zeros;
    if (zeros.rows == nullptr) return;
    uint64_t shared = ~uint64_t{0};
    unroll<kRows>(
        [&](int row) { shared &= zeros.rows[smaller(first_row + row, windows.row_count - 1)]; });
    groups_ = ~shared & ((uint64_t{1} << zeros.groups) - 1);
    group_size_ = zeros.group_size;
  }

  bool advance() {
    if (groups_ == 0) return false;
    // The carry clears the lowest run of bits, and sets the bit after it.
    const uint64_t carried = groups_ + (groups_ & -groups_);
    begin = __builtin_ctzll(groups_) * group_size_;
    end = __builtin_ctzll(carried) * group_size_;
    groups_ &= carried;
    return true;
  }

  int64_t begin = 0;
  int64_t end = 0;

 private:
  uint64_t groups_ = 1;
  int64_t group_size_;
};

// Sums a tile in registers. Meanwhile it prefetches a cache line from `ahead` on for each tap, and
// returns how far that got.
template <class Simd, int kRows, int kVectors>
[[gnu::noinline]] static const int8_t* multiply_tile(const Windows& windows, int64_t first_row,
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
  const int64_t quad_stride = panel.quad_stride;
  TapRuns<Simd, kRows> runs(windows, first_row);
  while (runs.advance()) {
    const int8_t* next_weights = panel.weights + runs.begin * quad_stride;
    const int64_t* const end = windows.taps + runs.end;
#pragma GCC unroll 1
    for (const int64_t* tap = windows.taps + runs.begin; tap != end; ++tap) {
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
  }
  unroll<kRows>([&](int row) {
    unroll<kVectors>([&](int vector) {
      sums[row][vector].store_unaligned(tile + (row * kVectors + vector) * Simd::kLanes);
    });
  });
  return ahead;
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
  const auto panel_after = [&](int64_t count) {
    return product.weights +
           smaller(first_column + count * product.panel_columns, product.columns) * column_bytes;
  };
  const int8_t* ahead = panel_after(1);
  const int8_t* const last_ahead = panel_after(2);

  constexpr int64_t kWidth = int64_t{kVectors} * Simd::kLanes;
  static_assert(kRowUnit % kRows == 0);
  alignas(64) int32_t sums[kRowUnit * kWidth];
  for (int64_t first = 0; first < windows.row_count; first += kRowUnit) {
    const int64_t rows = smaller(kRowUnit, windows.row_count - first);
    for (int64_t row = 0; row < rows;) {
      const bool is_whole = rows - row > kRows - kFewRows;
      const auto sum =
          is_whole ? multiply_tile<Simd, kRows, kVectors> : multiply_tile<Simd, kFewRows, kVectors>;
      const bool fetches = ahead < last_ahead;
      const int8_t* const fetched =
          sum(windows, first + row, panel, fetches ? ahead : panel.weights, sums + row * kWidth);
      if (fetches) ahead = fetched;
      row += is_whole ? kRows : kFewRows;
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
