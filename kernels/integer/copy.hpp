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
};

template <class T>
static Copy<T> starting_at(Copy<T> copy, int64_t row, int64_t column) {
  copy.from += row * copy.row_stride + column * copy.column_stride;
  copy.to += row * copy.to_stride + column;
  return copy;
}

// Columns go in strips, so that a transpose uses each cache line that it fetches.
inline constexpr int64_t kStrip = 64;

template <class T>
static void copy_elements(Extent extent, Copy<T> copy) {
  for (int64_t first = 0; first < extent.columns; first += kStrip) {
    const int64_t count = smaller(kStrip, extent.columns - first);
    for (int64_t row = 0; row < extent.rows; ++row) {
      const Copy<T> strip = starting_at(copy, row, first);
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

inline constexpr int kPiece = 16;

// A vector of rows by a piece of columns. Four perfect shuffles transpose a square of 16.
template <class Simd>
static void transpose_vectors(Copy<uint8_t> copy) {
  using Bytes = typename Simd::Bytes;
  Bytes lines[kPiece];
  unroll<kPiece>([&](int i) { lines[i] = Bytes::load_unaligned(starting_at(copy, 0, i).from); });
  unroll<4>([&](int /*round*/) {
    Bytes zipped[kPiece];
    unroll<kPiece / 2>([&](int i) {
      zipped[2 * i] = Simd::zip_low(lines[i], lines[i + kPiece / 2]);
      zipped[2 * i + 1] = Simd::zip_high(lines[i], lines[i + kPiece / 2]);
    });
    unroll<kPiece>([&](int i) { lines[i] = zipped[i]; });
  });
  unroll<kPiece>([&](int i) {
    Simd::store_pieces(lines[i], starting_at(copy, i, 0).to, kPiece * copy.to_stride);
  });
}

// Covers the extent with blocks, the last of which overlap those before them. False if none fits.
template <class Transpose>
static bool transpose_blocks(Extent extent, Extent block, Copy<uint8_t> copy,
                             const Transpose& transpose) {
  if (extent.rows < block.rows || extent.columns < block.columns) return false;
  for (int64_t first = 0; first < extent.columns; first += kStrip) {
    const int64_t end = smaller(first + kStrip, extent.columns);
    for (int64_t row = 0; row < extent.rows; row += block.rows) {
      for (int64_t column = first; column < end; column += block.columns) {
        transpose(starting_at(copy, smaller(row, extent.rows - block.rows),
                              smaller(column, extent.columns - block.columns)));
      }
    }
  }
  return true;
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

template <class Simd>
static void transpose_bytes(Extent extent, Copy<uint8_t> copy) {
  constexpr int kColours = 3;
  if (extent.columns == kColours && copy.to_stride == kColours) {
    return interleave_planes<kColours>(copy.from, copy.column_stride, extent.rows, copy.to);
  }
  if constexpr (Simd::kLanes > 1) {
    if (transpose_blocks(extent, {Simd::Bytes::size, kPiece}, copy, transpose_vectors<Simd>))
      return;
  }
  if (!transpose_blocks(extent, {8, 8}, copy, transpose_square)) copy_elements(extent, copy);
}

// A plane of the bytes of 16-bit codes.
static inline void copy_every_other(Extent extent, Copy<uint8_t> copy) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    const uint8_t* __restrict from = starting_at(copy, row, 0).from;
    uint8_t* __restrict to = starting_at(copy, row, 0).to;
    for (int64_t i = 0; i < extent.columns; ++i) to[i] = from[2 * i];
  }
}

template <class Simd>
static void copy(Extent extent, const Operand& operand, const Result& result) {
  with_element_bits(operand.element, [&]<class T>(T) {
    const Copy<T> whole{static_cast<const T*>(operand.data), operand.row_stride,
                        operand.column_stride, static_cast<T*>(result.data), result.row_stride};
    if (operand.column_stride == 1) {
      for (int64_t row = 0; row < extent.rows; ++row) {
        const Copy<T> line = starting_at(whole, row, 0);
        __builtin_memcpy(line.to, line.from, extent.columns * sizeof(T));
      }
      return;
    }
    if constexpr (sizeof(T) == 1) {
      if (operand.row_stride == 1) return transpose_bytes<Simd>(extent, whole);
      if (operand.column_stride == 2) return copy_every_other(extent, whole);
    }
    copy_elements(extent, whole);
  });
}

}  // namespace exactq::kernels
