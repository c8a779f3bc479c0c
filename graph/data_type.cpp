#include "graph/data_type.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <limits>

namespace exactq {
namespace {

struct TypeFacts {
  std::string_view name;
  int bits = 0;
  bool is_signed = false;
  FloatFormat format{};
};

constexpr std::array<TypeFacts, 27> kFacts{{
    {},
    {"float32", 32, true, {24, -126, std::numeric_limits<float>::max(), true, true}},
    {"uint8", 8, false},
    {"int8", 8, true},
    {"uint16", 16, false},
    {"int16", 16, true},
    {"int32", 32, true},
    {"int64", 64, true},
    {},
    {"bool", 1, false},
    {"float16", 16, true, {11, -14, 65504, true, true}},
    {"float64", 64, true, {53, -1022, std::numeric_limits<double>::max(), true, true}},
    {"uint32", 32, false},
    {"uint64", 64, false},
    {},
    {},
    {"bfloat16", 16, true, {8, -126, 0x1.fep127, true, true}},
    {"float8e4m3fn", 8, true, {4, -6, 448, false, true}},
    {"float8e4m3fnuz", 8, true, {4, -7, 240, false, true}},
    {"float8e5m2", 8, true, {3, -14, 57344, true, true}},
    {"float8e5m2fnuz", 8, true, {3, -15, 57344, false, true}},
    {"uint4", 4, false},
    {"int4", 4, true},
    {"float4e2m1", 4, true, {2, 0, 6, false, false}},
    {"float8e8m0", 8, false, {1, -127, 0x1p127, false, true}},
    {"uint2", 2, false},
    {"int2", 2, true},
}};

const TypeFacts& facts(DataType type) { return kFacts[static_cast<size_t>(type)]; }

// The FNUZ types spend the pattern of negative zero on NaN.
bool lacks_negative_zero(DataType type) {
  return type == DataType::Float8E4M3FNUZ || type == DataType::Float8E5M2FNUZ;
}

constexpr int kE8M0Bias = 127;
constexpr uint16_t kE8M0NaN = 0xFF;
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

}  // namespace

std::optional<DataType> data_type_from_onnx(int64_t number) {
  if (number < 0 || number >= std::ssize(kFacts) || kFacts[number].bits == 0) return std::nullopt;
  return static_cast<DataType>(number);
}

std::string_view name_of(DataType type) { return facts(type).name; }
int bit_width(DataType type) { return facts(type).bits; }
bool is_float(DataType type) { return facts(type).format.precision != 0; }
bool is_signed(DataType type) { return facts(type).is_signed; }
FloatFormat format_of(DataType float_type) { return facts(float_type).format; }

Range range_of(DataType integer_type) {
  const int value_bits = std::min(63, bit_width(integer_type) - (is_signed(integer_type) ? 1 : 0));
  const auto high = static_cast<int64_t>((uint64_t{1} << value_bits) - 1);
  return {is_signed(integer_type) ? -high - 1 : 0, high};
}

double decode_narrow_float(DataType type, uint16_t bits) {
  if (type == DataType::Float8E8M0) {
    return bits == kE8M0NaN ? kNaN : std::ldexp(1, bits - kE8M0Bias);
  }
  const FloatFormat format = format_of(type);
  const int sign_bit = 1 << (bit_width(type) - 1);
  if (bits == sign_bit && lacks_negative_zero(type)) return kNaN;

  const int fraction_bits = format.precision - 1;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const int exponent = (bits & (sign_bit - 1)) >> fraction_bits;
  const int significand = exponent == 0 ? fraction : fraction | 1 << fraction_bits;
  double magnitude =
      std::ldexp(significand, std::max(exponent, 1) - 1 + format.min_exponent - fraction_bits);
  if (magnitude > format.max) magnitude = format.has_infinity && fraction == 0 ? INFINITY : kNaN;
  return (bits & sign_bit) != 0 ? -magnitude : magnitude;
}

uint16_t encode_narrow_float(DataType type, double value) {
  if (type == DataType::Float8E8M0) {
    return std::isnan(value) ? kE8M0NaN : std::ilogb(value) + kE8M0Bias;
  }
  const FloatFormat format = format_of(type);
  const int sign_bit = 1 << (bit_width(type) - 1);
  const int fraction_bits = format.precision - 1;
  if (std::isnan(value)) return lacks_negative_zero(type) ? sign_bit : sign_bit - 1;
  const int sign = std::signbit(value) ? sign_bit : 0;
  if (value == 0) return lacks_negative_zero(type) ? 0 : sign;
  if (std::isinf(value)) return sign | (sign_bit - (1 << fraction_bits));

  const int exponent = std::max(std::ilogb(value), format.min_exponent);
  const double significand = std::ldexp(std::fabs(value), fraction_bits - exponent);
  assert(significand == std::floor(significand) && std::fabs(value) <= format.max);
  return sign |
         (((exponent - format.min_exponent) << fraction_bits) + static_cast<int>(significand));
}

}  // namespace exactq
