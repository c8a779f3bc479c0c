#pragma once

#include "kernels/integer/convert.hpp"

// Strided copies and transposes.
namespace exactq::kernels {

template <class T>
struct Copy {
  const T* from;
  int64_t row_stride;
  int64_t column_stride;
  T* to;
  int64_t to_stride;

  Copy at(int64_t row, int64_t column) const {
    return {from + row * row_stride + column * column_stride, row_stride, column_stride,
            to + row * to_stride + column, to_stride};
  }
};

// In strips, so that a transpose uses each cache line that it fetches.
template <class T>
static void copy_elements(Extent extent, Copy<T> copy) {
  constexpr int64_t kStrip = 64;
  for (int64_t first = 0; first < extent.columns; first += kStrip) {
    const int64_t count = smaller(kStrip, extent.columns - first);
    for (int64_t row = 0; row < extent.rows; ++row) {
      const Copy<T> strip = copy.at(row, first);
      for (int64_t i = 0; i < count; ++i) {
        __builtin_memcpy(strip.to + i, strip.from + i * copy.column_stride, sizeof(T));
      }
    }
  }
}

// Eight words of eight bytes: swaps the off-diagonal quarters at each scale.
static inline void transpose_square(Copy<uint8_t> copy) {
  constexpr uint64_t kLowHalves[] = {0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF};
  uint64_t words[8];
  unroll<8>([&](int i) { __builtin_memcpy(words + i, copy.from + i * copy.column_stride, 8); });
  unroll<3>([&](int scale) {
    const int distance = 1 << scale;
    unroll<8>([&](int i) {
      if ((i & distance) != 0) return;
      const uint64_t swapped =
          (words[i] >> (8 * distance) ^ words[i + distance]) & kLowHalves[scale];
      words[i] ^= swapped << (8 * distance);
      words[i + distance] ^= swapped;
    });
  });
  unroll<8>([&](int i) { __builtin_memcpy(copy.to + i * copy.to_stride, words + i, 8); });
}

// From planes to pixels. With a constant count the compiler uses shuffles.
template <int kPlanes>
static void interleave_planes(const uint8_t* __restrict from, int64_t plane_stride, int64_t pixels,
                              uint8_t* __restrict to) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    unroll<kPlanes>(
        [&](int plane) { to[pixel * kPlanes + plane] = from[plane * plane_stride + pixel]; });
  }
}

static inline void transpose_bytes(Extent extent, Copy<uint8_t> copy) {
  constexpr int kColours = 3;
  if (extent.columns == kColours && copy.to_stride == kColours) {
    return interleave_planes<kColours>(copy.from, copy.column_stride, extent.rows, copy.to);
  }
  if (extent.rows < 8 || extent.columns < 8) return copy_elements(extent, copy);
  // The last square of each direction overlaps the one before it.
  constexpr int64_t kStrip = 64;
  for (int64_t first = 0; first < extent.columns; first += kStrip) {
    for (int64_t row = 0; row < extent.rows; row += 8) {
      for (int64_t column = first; column < smaller(first + kStrip, extent.columns); column += 8) {
        transpose_square(
            copy.at(smaller(row, extent.rows - 8), smaller(column, extent.columns - 8)));
      }
    }
  }
}

static inline void copy(Extent extent, const Operand& operand, const Result& result) {
  with_element_bits(operand.element, [&]<class T>(T) {
    const Copy<T> whole{static_cast<const T*>(operand.data), operand.row_stride,
                        operand.column_stride, static_cast<T*>(result.data), result.row_stride};
    if (operand.column_stride == 1) {
      for (int64_t row = 0; row < extent.rows; ++row) {
        __builtin_memcpy(whole.at(row, 0).to, whole.at(row, 0).from, extent.columns * sizeof(T));
      }
      return;
    }
    if constexpr (sizeof(T) == 1) {
      if (operand.row_stride == 1) return transpose_bytes(extent, whole);
    }
    copy_elements(extent, whole);
  });
}

}  // namespace exactq::kernels
