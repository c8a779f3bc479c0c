#pragma once

#include "kernels/integer/loops.hpp"
#include "kernels/kernels.hpp"

// Changes of integer type. xsimd 8 converts lane by lane, so these are plain loops, which the
// compiler turns into vector code for each ISA.
namespace exactq::kernels {

// Rows pass through scratch arrays of this many elements.
inline constexpr int64_t kChunk = 256;

// Calls `body` with the unsigned type of the element's size.
template <class Body>
static void with_element_bits(Element element, const Body& body) {
  if (element <= Element::Int8) return body(uint8_t{});
  if (element <= Element::Int16) return body(uint16_t{});
  if (element <= Element::Int32) return body(uint32_t{});
  body(uint64_t{});
}

struct Chunk {
  int64_t row;
  int64_t first_column;
  int64_t count;
};

template <class Body>
static void for_each_chunk(Extent extent, const Body& body) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    for (int64_t column = 0; column < extent.columns; column += kChunk) {
      body(Chunk{row, column, smaller(kChunk, extent.columns - column)});
    }
  }
}

// The operand's integers, in two's complement of the unsigned type Bits.
template <class Bits>
[[gnu::noinline]] static void read_chunk(const Operand& operand, Chunk chunk, Bits* __restrict to) {
  const auto zero_point = static_cast<Bits>(operand.zero_point);
  const int64_t count = operand.column_stride == 0 ? 1 : chunk.count;
  with_element_type(operand.element, [&]<class T>(T) {
    const T* from = static_cast<const T*>(operand.data) + chunk.row * operand.row_stride +
                    chunk.first_column * operand.column_stride;
    for (int64_t i = 0; i < count; ++i) to[i] = static_cast<Bits>(from[i]) - zero_point;
  });
  const Bits first = to[0];
  for (int64_t i = count; i < chunk.count; ++i) to[i] = first;
}

template <class Bits>
[[gnu::noinline]] static void write_chunk(const Bits* __restrict from, Chunk chunk,
                                          const Result& result) {
  with_element_bits(result.element, [&]<class T>(T) {
    T* to = static_cast<T*>(result.data) + chunk.row * result.row_stride + chunk.first_column;
    for (int64_t i = 0; i < chunk.count; ++i) to[i] = static_cast<T>(from[i]);
  });
}

template <class Real>
static void read_reals(const Operand& operand, bool fits_int32, Chunk chunk, Real* __restrict to) {
  const auto read = [&]<class Bits, class Signed>(Bits, Signed) {
    alignas(64) Bits bits[kChunk];
    read_chunk(operand, chunk, bits);
    for (int64_t i = 0; i < chunk.count; ++i) {
      to[i] = static_cast<Real>(static_cast<Signed>(bits[i]));
    }
  };
  if (operand.element == Element::UInt8 && operand.column_stride == 1 && fits_int32) {
    const uint8_t* from = static_cast<const uint8_t*>(operand.data) +
                          chunk.row * operand.row_stride + chunk.first_column;
    const auto zero_point = static_cast<uint32_t>(operand.zero_point);
    for (int64_t i = 0; i < chunk.count; ++i)
      to[i] = static_cast<Real>(static_cast<int32_t>(from[i] - zero_point));
    return;
  }
  fits_int32 ? read(uint32_t{}, int32_t{}) : read(uint64_t{}, int64_t{});
}

static inline void convert_bytes(Extent extent, const Operand& operand, const Result& result) {
  const auto zero_point = static_cast<uint8_t>(operand.zero_point);
  for (int64_t row = 0; row < extent.rows; ++row) {
    const uint8_t* from = static_cast<const uint8_t*>(operand.data) + row * operand.row_stride;
    uint8_t* __restrict to = static_cast<uint8_t*>(result.data) + row * result.row_stride;
    for (int64_t i = 0; i < extent.columns; ++i) to[i] = static_cast<uint8_t>(from[i] - zero_point);
  }
}

static inline void convert(Extent extent, const Operand& operand, const Result& result) {
  if (operand.element <= Element::Int8 && result.element <= Element::Int8 &&
      operand.column_stride == 1) {
    return convert_bytes(extent, operand, result);
  }
  const auto through = [&]<class Bits>(Bits) {
    alignas(64) Bits bits[kChunk];
    for_each_chunk(extent, [&](Chunk chunk) {
      read_chunk(operand, chunk, bits);
      write_chunk(bits, chunk, result);
    });
  };
  result.element == Element::Int64 ? through(uint64_t{}) : through(uint32_t{});
}

// Sums wrap on the way, which does no harm to a result that fits.
static inline void sum_each_row(Extent extent, const Operand& operand, const Result& result) {
  const auto sum_in = [&]<class Bits>(Bits) {
    with_element_type(operand.element, [&]<class T>(T) {
      for (int64_t row = 0; row < extent.rows; ++row) {
        const T* codes = static_cast<const T*>(operand.data) + row * operand.row_stride;
        Bits sum = 0;
        for (int64_t i = 0; i < extent.columns; ++i) sum += static_cast<Bits>(codes[i]);
        static_cast<Bits*>(result.data)[row * result.row_stride] =
            sum - static_cast<Bits>(operand.zero_point) * static_cast<Bits>(extent.columns);
      }
    });
  };
  result.element == Element::Int64 ? sum_in(uint64_t{}) : sum_in(uint32_t{});
}

static inline void dequantize(Extent extent, const Operand& operand, const float* scales,
                              int64_t scale_row_stride, int64_t scale_column_stride, float* values,
                              int64_t row_stride) {
  for_each_chunk(extent, [&](Chunk chunk) {
    float* __restrict to = values + chunk.row * row_stride + chunk.first_column;
    const float* scale =
        scales + chunk.row * scale_row_stride + chunk.first_column * scale_column_stride;
    read_reals(operand, true, chunk, to);
    if (scale_column_stride == 0) {
      const float shared = *scale;
      for (int64_t i = 0; i < chunk.count; ++i) to[i] *= shared;
    } else {
      for (int64_t i = 0; i < chunk.count; ++i) to[i] *= scale[i];
    }
  });
}

}  // namespace exactq::kernels
