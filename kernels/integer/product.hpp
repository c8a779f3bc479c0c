#pragma once

#include "kernels/integer/row_writers.hpp"
#include "kernels/integer/tiles.hpp"

// Convolutions and matrix products: rows of windows times panels of weights.
namespace exactq::kernels {

// Some columns of a product.
struct Panel {
  int64_t columns;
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
template <class Simd, bool kSkipsZeros, bool kPrefetches, class Tile>
[[gnu::always_inline]] static inline const int8_t* sum_tile(const Windows& windows,
                                                            int64_t first_row, const Panel& panel,
                                                            const int8_t* ahead, Tile& tile) {
  const uint8_t* rows[Tile::kHeight];
  unroll<Tile::kHeight>(
      [&](int row) { rows[row] = windows.codes + windows.rows[first_row + row]; });
  const auto add_taps = [&](int64_t begin, int64_t end) __attribute__((always_inline)) {
    const int8_t* weights = panel.weights + begin * panel.quad_stride;
#pragma GCC unroll 1
    for (const int64_t* tap = windows.taps + begin; tap != windows.taps + end; ++tap) {
      if constexpr (kPrefetches) {
        __builtin_prefetch(ahead, 0, 2);
        ahead += Simd::kLanes * kQuad;
      }
      tile.add(rows, *tap, weights);
      weights += panel.quad_stride;
    }
  };
  if (kSkipsZeros && windows.zeros.rows != nullptr) {
    for (TapRuns<Simd, Tile::kHeight> runs(windows.zeros, first_row); runs.advance();) {
      add_taps(runs.begin, runs.end);
    }
  } else {
    add_taps(0, windows.tap_count);
  }
  tile.finish();
  return ahead;
}

// The tiles from `first_row` to `end_row`.
template <class Simd, int kVectors, class Tile, class Writer>
[[gnu::noinline, gnu::flatten]] static void multiply_tiles(const Windows& shared_windows,
                                                           int64_t first_row, int64_t end_row,
                                                           Panel& shared_panel,
                                                           const int64_t* sink_rows,
                                                           const Writer& shared_writer) {
  using Ints = typename Simd::Ints;
  constexpr int kRows = Tile::kHeight;
  constexpr bool kPrefetches = 2 * kVectors > Simd::kTileVectors;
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
    Tile tile(initial);
    const bool fetches = panel.ahead < panel.last_ahead;
    const int8_t* const fetched = sum_tile<Simd, kSkipsZeros, kPrefetches>(
        windows, first_row, panel, fetches ? panel.ahead : panel.weights, tile);
    if (fetches) panel.ahead = fetched;
    if (panel.weight_offsets != nullptr) [[unlikely]] {
      unroll<kRows>([&](int row) {
        add_weight_offsets<Simd>(panel.weight_offsets, tile.sums[row],
                                 [&](int) { return Ints(panel.row_sums[first_row + row]); });
      });
    }
    unroll<kRows>([&](int row) { writer.write(tile.sums[row], sink_rows[first_row + row]); });
  }
  shared_panel.ahead = panel.ahead;
}

// Enough for a window of 3 by 3 on 512 channels.
inline constexpr int64_t kMostUnpackedTaps = 1152;

// More would gain nothing, and crowd the registers.
inline constexpr int kUnpackedRows = 3;

// The tiles up to `end_row`, which share the work of unpacking the weights.
template <class Simd, int kVectors, class Writer>
[[gnu::noinline]] static void multiply_unpacked(const Windows& windows, int64_t end_row,
                                                Panel panel, const int64_t* sink_rows,
                                                const Writer& writer) {
  alignas(64) typename Simd::Quads weights[kMostUnpackedTaps][kVectors];
  for (int64_t tap = 0; tap < windows.tap_count; ++tap) {
    unroll<kVectors>([&](int i) {
      weights[tap][i] = Simd::load_weight_quads(panel.weights + tap * panel.quad_stride +
                                                i * Simd::kLanes * kQuad);
    });
  }
  panel.weights = reinterpret_cast<const int8_t*>(weights);
  panel.quad_stride = sizeof *weights;
  multiply_tiles<Simd, kVectors, WholeTile<Simd, kUnpackedRows, kVectors, true>>(
      windows, 0, end_row, panel, sink_rows, writer);
}

// No row is summed in vain. What tall tiles would leave over goes to tiles that are one row shorter
// if there are enough rows for that, since a low tile waits for its weights.
template <class Simd, int kVectors, class Writer>
static void multiply_panel(const Windows& windows, Panel panel, const int64_t* sink_rows,
                           const Writer& writer) {
  constexpr int kRows = Simd::tile_rows(kVectors);
  static_assert(kRowUnit % kRows == 0);
  int64_t row = 0;
  const auto tiles_up_to = [&]<class Tile>(int64_t limit) {
    const int64_t end = row + (limit - row) / Tile::kHeight * Tile::kHeight;
    if (end <= row) return;
    multiply_tiles<Simd, kVectors, Tile>(windows, row, end, panel, sink_rows, writer);
    row = end;
  };
  const int64_t rows = windows.row_count;
  const int64_t shorter_rows = (kRows - rows % kRows) % kRows * (kRows - 1);
  const int64_t tall_rows = shorter_rows <= rows ? rows - shorter_rows : rows;
  if constexpr (Simd::kUnpacksWeights && kVectors == Simd::kTileVectors) {
    if (rows >= kRowUnit && windows.tap_count <= kMostUnpackedTaps) {
      row = rows / kUnpackedRows * kUnpackedRows;
      multiply_unpacked<Simd, kVectors>(windows, row, panel, sink_rows, writer);
    }
  }
  if constexpr (Simd::kPairsRows && kVectors > 1 && kVectors < Simd::kTileVectors) {
    if (2 * panel.columns <= (2 * kVectors - 1) * Simd::kLanes) {
      tiles_up_to.template operator()<PairedTile<Simd, kRows, kVectors>>(tall_rows);
    }
  }
  tiles_up_to.template operator()<WholeTile<Simd, kRows, kVectors>>(tall_rows);
  tiles_up_to.template operator()<WholeTile<Simd, kRows - 1, kVectors>>(rows);
  tiles_up_to.template operator()<WholeTile<Simd, 2, kVectors>>(rows);
  tiles_up_to.template operator()<WholeTile<Simd, 1, kVectors>>(rows);
}

// The sum of each row's codes.
template <class Simd>
static void sum_rows(const Product& product, int32_t* row_sums) {
  alignas(64) const int32_t zeros[Simd::kLanes] = {};
  int64_t places[kMaxRows];
  for (int64_t row = 0; row < product.windows.row_count; ++row) places[row] = row;
  // Each row is written whole, and the next writes over all but its first lane.
  multiply_panel<Simd, 1>(product.windows, {1, product.ones, product.panel_columns * kQuad, zeros},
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
    const int64_t columns = smaller(width, product.columns - column);
    // The first tiles each fetch a part of the next panel.
    const Panel panel{columns,
                      weights_from(column),
                      width * kQuad,
                      product.initial + column,
                      has_offsets ? product.weight_offsets + column : nullptr,
                      row_sums,
                      weights_from(column + width),
                      weights_from(column + 2 * width)};
    prefetch_block<Simd>(product, column + width);
    with_vectors_for<Simd, Simd::kTileVectors>(columns, [&]<int kVectors> {
      with_writer<Simd, kVectors>(product.sink, column, column + columns, [&](const auto& writer) {
        multiply_panel<Simd, kVectors>(product.windows, panel, product.sink.rows, writer);
      });
    });
  }
}

}  // namespace exactq::kernels
