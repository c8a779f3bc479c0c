#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace exactq {

// The numbers are ONNX's.
enum class DataType : uint8_t {
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
};

// Both ends are included.
struct Range {
  int64_t low = 0;
  int64_t high = 0;

  bool contains(Range other) const { return low <= other.low && other.high <= high; }
  int64_t magnitude() const { return -low > high ? -low : high; }
  bool operator==(const Range&) const = default;
};

// Finite values are multiples of 2^(min_exponent - precision + 1) with `precision` significant
// bits.
struct FloatFormat {
  int precision;     // The hidden bit included.
  int min_exponent;  // Of the smallest normal value.
  double max;
  bool has_infinity;
  bool has_nan;
};

std::optional<DataType> data_type_from_onnx(int64_t number);
std::string_view name_of(DataType type);
int bit_width(DataType type);
bool is_float(DataType type);
bool is_signed(DataType type);
inline bool is_integer(DataType type) { return !is_float(type); }  // Bool counts.
inline bool is_code(DataType type) { return is_integer(type) && bit_width(type) <= 16; }

// Bytes that an element takes in a Tensor, where types narrower than a byte are not packed.
inline int element_size(DataType type) { return (bit_width(type) + 7) / 8; }

// UInt64's range is cut at the largest int64.
Range range_of(DataType integer_type);
FloatFormat format_of(DataType float_type);

// Between a float narrower than 32 bits and its bit pattern. Neither rounds: `value` must be one
// of the type's values.
double decode_narrow_float(DataType type, uint16_t bits);
uint16_t encode_narrow_float(DataType type, double value);

}  // namespace exactq
