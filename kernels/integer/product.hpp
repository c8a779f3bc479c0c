#pragma once

#include "kernels/integer/row_writers.hpp"

// Convolutions and matrix products: rows of windows times panels of weights.
namespace exactq::kernels {

// Some columns of a product.
struct Panel {
  const int8_t* weights;
  int64_t quad_stride;
  const int32_t* initial;
  const int32_t* weight_offsets = nullptr;
  const int32_t* row_sums = nullptr;  // Of the codes, if there are offsets.
  // Weights to prefetch, a cache line for each tap.
  const int8_t* ahead = nullptr;
  const int8_t* last_ahead = nullptr;
};

// Steps through the runs of taps that are not zero in all of a tile's rows.
template <class Simd, int kRows>
class TapRuns {
 public:
  TapRuns(const ZeroTaps& zeros, int64_t first_row) : group_size_(zeros.group_size) {
    uint64_t shared = ~uint64_t{0};
    unroll<kRows>([&](int row) { shared &= zeros.rows[first_row + row]; });
    groups_ = ~shared & ((uint64_t{1} << zeros.groups) - 1);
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
  uint64_t groups_;
  int64_t group_size_;
};

// Adds the products of a tile, and prefetches from `ahead` on. Returns how far that got.
template <class Simd, bool kSkipsZeros, int kRows, int kVectors>
[[gnu::always_inline]] static inline const int8_t* sum_tile(
    const Windows& windows, int64_t first_row, const Panel& panel, const int8_t* ahead,
    typename Simd::Ints (&sums)[kRows][kVectors]) {
  using Ints = typename Simd::Ints;
  const uint8_t* rows[kRows];
  unroll<kRows>([&](int row) { rows[row] = windows.codes + windows.rows[first_row + row]; });
  const auto add_taps = [&](int64_t begin, int64_t end) __attribute__((always_inline)) {
    const int8_t* next_weights = panel.weights + begin * panel.quad_stride;
#pragma GCC unroll 1
    for (const int64_t* tap = windows.taps + begin; tap != windows.taps + end; ++tap) {
      typename Simd::Quads weights[kVectors];
      unroll<kVectors>([&](int vector) {
        weights[vector] = Simd::load_weight_quads(next_weights + vector * Simd::kLanes * kQuad);
      });
      next_weights += panel.quad_stride;
      if constexpr (2 * kVectors > Simd::kTileVectors) {
        __builtin_prefetch(ahead, 0, 2);
        ahead += Simd::kLanes * kQuad;
      }
      const int64_t offset = *tap;
      unroll<kRows>([&](int row) {
        int32_t quad;
        __builtin_memcpy(&quad, rows[row] + offset, sizeof quad);
        const auto quads = Simd::code_quads(Ints(quad));
        unroll<kVectors>([&](int vector) {
          sums[row][vector] = Simd::dot(sums[row][vector], quads, weights[vector]);
          Simd::keep_order(sums[row][vector]);
        });
      });
    }
  };
  if (kSkipsZeros && windows.zeros.rows != nullptr) {
    for (TapRuns<Simd, kRows> runs(windows.zeros, first_row); runs.advance();) {
      add_taps(runs.begin, runs.end);
    }
  } else {
    add_taps(0, windows.tap_count);
  }
  return ahead;
}

// The tiles from `first_row` to `end_row`.
template <class Simd, int kRows, int kVectors, class Writer>
[[gnu::noinline, gnu::flatten]] static void multiply_tiles(const Windows& shared_windows,
                                                           int64_t first_row, int64_t end_row,
                                                           Panel& shared_panel,
                                                           const int64_t* sink_rows,
                                                           const Writer& shared_writer) {
  using Ints = typename Simd::Ints;
  // Fitted sums are short, and lose more to the test for zeros than they gain by it.
  constexpr bool kSkipsZeros = !__is_same(Writer, FittedWriter<Simd, kVectors>);
  // Copies, which a store of bytes cannot change.
  const Windows windows = shared_windows;
  Panel panel = shared_panel;
  const Writer writer = shared_writer;
  Ints initial[kVectors];
  start_row<Simd>(writer, panel.initial, initial);
  for (; first_row < end_row; first_row += kRows) {
    writer.reserve(kRows);
    Ints sums[kRows][kVectors];
    unroll<kRows>([&](int row) { unroll<kVectors>([&](int i) { sums[row][i] = initial[i]; }); });
    const bool fetches = panel.ahead < panel.last_ahead;
    const int8_t* const fetched = sum_tile<Simd, kSkipsZeros>(
        windows, first_row, panel, fetches ? panel.ahead : panel.weights, sums);
    if (fetches) panel.ahead = fetched;
    if (panel.weight_offsets != nullptr) [[unlikely]] {
      unroll<kRows>([&](int row) {
        add_weight_offsets<Simd>(panel.weight_offsets, sums[row],
                                 [&](int) { return Ints(panel.row_sums[first_row + row]); });
      });
    }
    unroll<kRows>([&](int row) { writer.write(sums[row], sink_rows[first_row + row]); });
  }
  shared_panel.ahead = panel.ahead;
}

// No row is summed in vain. What tall tiles would leave over goes to tiles that are one row shorter
// if there are enough rows for that, since a low tile waits for its weights.
template <class Simd, int kVectors, class Writer>
static void multiply_panel(const Windows& windows, Panel panel, const int64_t* sink_rows,
                           const Writer& writer) {
  constexpr int kRows = Simd::tile_rows(kVectors);
  static_assert(kRowUnit % kRows == 0);
  int64_t row = 0;
  const auto tiles_up_to = [&]<int kHeight>(int64_t limit) {
    const int64_t end = row + (limit - row) / kHeight * kHeight;
    if (end == row) return;
    multiply_tiles<Simd, kHeight, kVectors>(windows, row, end, panel, sink_rows, writer);
    row = end;
  };
  const int64_t rows = windows.row_count;
  const int64_t shorter_rows = (kRows - rows % kRows) % kRows * (kRows - 1);
  tiles_up_to.template operator()<kRows>(shorter_rows <= rows ? rows - shorter_rows : rows);
  tiles_up_to.template operator()<kRows - 1>(rows);
  tiles_up_to.template operator()<2>(rows);
  tiles_up_to.template operator()<1>(rows);
}

// The sum of each row's codes.
template <class Simd>
static void sum_rows(const Product& product, int32_t* row_sums) {
  alignas(64) const int32_t zeros[Simd::kLanes] = {};
  int64_t places[kMaxRows];
  for (int64_t row = 0; row < product.windows.row_count; ++row) places[row] = row;
  // Each row is written whole, and the next writes over all but its first lane.
  multiply_panel<Simd, 1>(product.windows, {product.ones, product.panel_columns * kQuad, zeros},
                          places, SumWriter<Simd, 1>({{row_sums}, 0, Simd::kLanes}, nullptr));
}

template <class Simd>
static void multiply(const Product& product) {
  int32_t row_sums[kMaxRows + Simd::kLanes];
  const bool has_offsets = product.weight_offsets != nullptr;
  if (has_offsets) sum_rows<Simd>(product, row_sums);
  const auto weights_from = [&](int64_t column) {
    return product.weights + smaller(column, product.columns) * product.windows.tap_count * kQuad;
  };
  const int64_t width = product.panel_columns;
  for (int64_t column = 0; column < product.columns; column += width) {
    // The first tiles each fetch a part of the next panel.
    const Panel panel{weights_from(column),
                      width * kQuad,
                      product.initial + column,
                      has_offsets ? product.weight_offsets + column : nullptr,
                      row_sums,
                      weights_from(column + width),
                      weights_from(column + 2 * width)};
    prefetch_block<Simd>(product, column + width);
    const int64_t columns = smaller(width, product.columns - column);
    with_vectors_for<Simd, Simd::kTileVectors>(columns, [&]<int kVectors> {
      with_writer<Simd, kVectors>(product.sink, column, column + columns, [&](const auto& writer) {
        multiply_panel<Simd, kVectors>(product.windows, panel, product.sink.rows, writer);
      });
    });
  }
}

}  // namespace exactq::kernels
