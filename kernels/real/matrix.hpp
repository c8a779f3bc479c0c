#pragma once

#include "kernels/real/rounded.hpp"

// Matrix products in doubles.
namespace exactq::kernels::real {

inline constexpr int kTileRows = 4;
template <class V>
inline constexpr int kTileVectors = kIsAvx512<V> ? 4 : 2;

// One tile of a product, summed in registers. Its last vector has `last_lanes` in use.
template <class V, int kRows, int kVectors>
EXACTQ_INLINE void sum_tile(const double* left, const double* right, int64_t right_stride,
                            int64_t depth, int64_t last_lanes, V (&sums)[kRows][kVectors]) {
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = V(0);
  for (int64_t k = 0; k < depth; ++k, right += right_stride) {
    V factors[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      factors[j] = load<V>(right + j * kLanes<V>, j + 1 < kVectors ? kLanes<V> : last_lanes);
    }
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i) {
      V& sum = sums[i / kVectors][i % kVectors];
      sum = multiply_add(V(left[i / kVectors * depth + k]), factors[i % kVectors], sum);
    }
  }
}

template <class V, int kRows, int kVectors>
EXACTQ_INLINE void multiply_tile(const MatrixProduct& product, int64_t row, int64_t column,
                                 int64_t last_lanes) {
  V sums[kRows][kVectors];
  sum_tile(product.left + row * product.depth, product.right + column, product.columns,
           product.depth, last_lanes, sums);
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int vector = i % kVectors;
    double* out = product.out + (row + i / kVectors) * product.columns + column;
    store(sums[i / kVectors][vector], out + vector * kLanes<V>,
          vector + 1 < kVectors ? kLanes<V> : last_lanes);
  }
}

template <class V, int kVectors>
EXACTQ_INLINE void multiply_panel(const MatrixProduct& product, int64_t column,
                                  int64_t last_lanes) {
  constexpr int kRows = kTileRows;
  int64_t row = 0;
  for (; row + kRows <= product.rows; row += kRows) {
    multiply_tile<V, kRows, kVectors>(product, row, column, last_lanes);
  }
  for (; row < product.rows; ++row) multiply_tile<V, 1, kVectors>(product, row, column, last_lanes);
}

template <class V>
void multiply_matrices(const MatrixProduct& product) {
  constexpr int kVectors = kTileVectors<V>;
  int64_t column = 0;
  for (; column + kVectors * kLanes<V> <= product.columns; column += kVectors * kLanes<V>) {
    multiply_panel<V, kVectors>(product, column, kLanes<V>);
  }
  for_each_vector_rolled<V>(product.columns - column, [&](int64_t at, int64_t lanes) {
    multiply_panel<V, 1>(product, column + at, lanes);
  });
}

// The product of float32 matrices, rounded once. u is 2^-53, and n is the depth.
// (1) Each term is exact in double, and far from underflow and overflow. So their sum is off by at
//     most (n - 1) u (1 + 2^-12) times the sum of their magnitudes.
// (2) That sum is at most the product of the row's and the column's norm (Cauchy and Schwarz).
// (3) One more u covers adding the error to the sum, and 1.001 the roundings of the norms.
template <class V>
class FloatMultiplier {
 public:
  explicit FloatMultiplier(const FloatProduct& product)
      : product_(product),
        padded_columns_((product.columns + kWidth - 1) / kWidth * kWidth),
        column_errors_(product.scratch),
        panels_(column_errors_ + padded_columns_),
        strip_(panels_ + padded_columns_ * product.depth) {}

  bool run() {
    if (!pack_right()) return false;
    for (int64_t row = 0; row < product_.rows; row += kTileRows) {
      if (!pack_left(row)) return false;
      for (int64_t column = 0; column < product_.columns; column += kWidth) round_tile(row, column);
    }
    return true;
  }

 private:
  static constexpr int kVectors = kTileVectors<V>;
  static constexpr int64_t kWidth = kVectors * kLanes<V>;

  int64_t lanes_at(int64_t column) const {
    return product_.columns - column < kLanes<V> ? product_.columns - column : kLanes<V>;
  }
  double* packed(int64_t column) const {
    return panels_ + column / kWidth * kWidth * product_.depth + column % kWidth;
  }

  bool pack_right() {
    const int64_t depth = product_.depth;
    const int64_t stride = product_.stride;
    Mask<V> is_void(false);
    for (int64_t column = 0; column < padded_columns_; column += kLanes<V>) {
      const int64_t source = column < product_.columns ? column : 0;
      const int64_t lanes = lanes_at(source);
      const float* const from = product_.right + source;
      double* const to = packed(column);
      V squares(0);
      for (int64_t k = 0; k < depth; ++k) {
        const V x = load<V>(from + k * stride, lanes);
        store(x, to + k * kWidth);
        squares = multiply_add(x, x, squares);
      }
      is_void = is_void || !(squares < V(kInfinity));
      store(sqrt(squares) * V(1.001 * 0x1p-53 * static_cast<double>(depth)),
            column_errors_ + column);
    }
    return !any_lane(is_void);
  }

  // Past the last row, the strip repeats its first.
  EXACTQ_INLINE bool pack_left(int64_t row) {
    const int64_t depth = product_.depth;
    bool is_finite = true;
    for (int i = 0; i < kTileRows; ++i) {
      const float* const from = product_.left + (row + i < product_.rows ? row + i : row) * depth;
      double* const to = strip_ + i * depth;
      V squares(0);
      for_each_vector<V>(depth, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
        const V x = first_lanes(load<V>(from + at, lanes), lanes, V(0));
        store(x, to + at);
        squares = multiply_add(x, x, squares);
      });
      const double sum = sum_of_lanes(squares);
      is_finite &= sum < kInfinity;
      row_norms_[i] = __builtin_sqrt(sum);
    }
    return is_finite;
  }

  EXACTQ_INLINE void round_tile(int64_t row, int64_t column) {
    V sums[kTileRows][kVectors];
    sum_tile(strip_, packed(column), kWidth, product_.depth, kLanes<V>, sums);
    const auto ends = [&](int i, int j) EXACTQ_INLINE_LAMBDA {
      const V error = V(row_norms_[i]) * load<V>(column_errors_ + column + j * kLanes<V>);
      return RoundedEnds<V>(sums[i][j] - error, sums[i][j] + error);
    };
    float whole[kTileRows][kWidth];
    const bool is_whole = row + kTileRows <= product_.rows && column + kWidth <= product_.columns;
    float* const out = is_whole ? product_.out + row * product_.stride + column : whole[0];
    const int64_t stride = is_whole ? product_.stride : kWidth;
    Pack<uint32_t, V> doubts[kTileRows * kVectors];
    Pack<uint32_t, V> all_doubts{};
#pragma GCC unroll 32
    for (int i = 0; i < kTileRows * kVectors; ++i) {
      const RoundedEnds<V> rounded = ends(i / kVectors, i % kVectors);
      store_pack<V>(rounded.low, out + i / kVectors * stride + i % kVectors * kLanes<V>, kLanes<V>);
      all_doubts |= doubts[i] = rounded.doubt();
    }
    if (is_whole && !any_bit<V>(all_doubts)) [[likely]]
      return;
    for (int i = 0; i < kTileRows * kVectors; ++i) {
      const int64_t at = column + i % kVectors * kLanes<V>;
      if (row + i / kVectors >= product_.rows || at >= product_.columns) continue;
      if (any_bit<V>(doubts[i])) {
        round_closely(row, i / kVectors, at);
      } else if (!is_whole) {
        store_pack<V>(load_pack<V>(&whole[i / kVectors][at - column], kLanes<V>),
                      product_.out + (row + i / kVectors) * product_.stride + at, lanes_at(at));
      }
    }
  }

  // Sums one vector again, in Wide numbers. They also decide exact ties and zeros.
  [[gnu::noinline]] void round_closely(int64_t row, int in_strip, int64_t column) const {
    const double* const left = strip_ + in_strip * product_.depth;
    const double* const right = packed(column);
    Wide<V> sum = exactly(V(0));
    for (int64_t k = 0; k < product_.depth; ++k) {
      sum = plus(sum, exactly(V(left[k]) * load<V>(right + k * kWidth)));
    }
    const Bounds<V> ends = ends_of(sum);
    RoundedEnds<V>(ends.low + V(0), ends.high + V(0))
        .write(product_.out, (row + in_strip) * product_.stride + column, lanes_at(column),
               product_.open);
  }

  const FloatProduct product_;
  const int64_t padded_columns_;
  double* const column_errors_;
  double* const panels_;  // As [panel][depth][kWidth].
  double* const strip_;
  double row_norms_[kTileRows];
};

template <class V>
bool multiply_floats(const FloatProduct& product) {
  return FloatMultiplier<V>(product).run();
}

}  // namespace exactq::kernels::real
