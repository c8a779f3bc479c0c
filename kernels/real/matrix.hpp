#pragma once

#include "kernels/real/lanes.hpp"

// The matrix product of doubles.
namespace exactq::kernels::real {

// One tile of the output, summed in registers. Its last vector has `last_lanes` in use.
template <class V, int kRows, int kVectors>
EXACTQ_INLINE void multiply_tile(const MatrixProduct& product, int64_t row, int64_t column,
                                 int64_t last_lanes) {
  const auto lanes_of = [=](int vector) { return vector + 1 < kVectors ? kLanes<V> : last_lanes; };
  V sums[kRows][kVectors];
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = V(0);

  const double* left = product.left + row * product.depth;
  for (int64_t k = 0; k < product.depth; ++k) {
    const double* right = product.right + k * product.columns + column;
    V factors[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) factors[j] = load<V>(right + j * kLanes<V>, lanes_of(j));
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i) {
      V& sum = sums[i / kVectors][i % kVectors];
      sum = multiply_add(V(left[i / kVectors * product.depth + k]), factors[i % kVectors], sum);
    }
  }

#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    double* out = product.out + (row + i / kVectors) * product.columns + column;
    store(sums[i / kVectors][i % kVectors], out + i % kVectors * kLanes<V>, lanes_of(i % kVectors));
  }
}

template <class V, int kVectors>
EXACTQ_INLINE void multiply_panel(const MatrixProduct& product, int64_t column,
                                  int64_t last_lanes) {
  constexpr int kRows = 4;
  int64_t row = 0;
  for (; row + kRows <= product.rows; row += kRows) {
    multiply_tile<V, kRows, kVectors>(product, row, column, last_lanes);
  }
  for (; row < product.rows; ++row) multiply_tile<V, 1, kVectors>(product, row, column, last_lanes);
}

template <class V>
void multiply_matrices(const MatrixProduct& product) {
  constexpr int kVectors = kIsAvx512<V> ? 4 : 2;
  int64_t column = 0;
  for (; column + kVectors * kLanes<V> <= product.columns; column += kVectors * kLanes<V>) {
    multiply_panel<V, kVectors>(product, column, kLanes<V>);
  }
  for_each_vector_rolled<V>(product.columns - column, [&](int64_t at, int64_t lanes) {
    multiply_panel<V, 1>(product, column + at, lanes);
  });
}

}  // namespace exactq::kernels::real
