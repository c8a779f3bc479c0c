#include "graph/ulp.hpp"

#include <cmath>
#include <limits>

namespace exactq {
namespace {

constexpr int64_t kFarthest = std::numeric_limits<int64_t>::max();

// The element's place among the values of its type. A float's magnitude bits count up with it.
__int128 ordinal(const Tensor& tensor, int64_t index) {
  const DataType type = tensor.type();
  if (type == DataType::UInt64) return tensor.elements<uint64_t>()[index];
  if (is_integer(type) || !is_signed(type)) return tensor.integer_at(index);
  const uint64_t bits = type == DataType::Float64   ? tensor.elements<uint64_t>()[index]
                        : type == DataType::Float32 ? tensor.elements<uint32_t>()[index]
                                                    : tensor.integer_at(index);
  const uint64_t sign = uint64_t{1} << (bit_width(type) - 1);
  const __int128 magnitude = bits & (sign - 1);
  return (bits & sign) != 0 ? -magnitude : magnitude;
}

}  // namespace

int64_t ulp_distance(const Tensor& expected, const Tensor& actual, int64_t index) {
  if (is_float(expected.type())) {
    const bool expects_nan = std::isnan(expected.real_at(index));
    if (expects_nan != std::isnan(actual.real_at(index))) return kFarthest;
    if (expects_nan) return 0;
  }
  const __int128 distance = ordinal(actual, index) - ordinal(expected, index);
  return static_cast<int64_t>(std::clamp<__int128>(distance, -kFarthest, kFarthest));
}

Difference difference_between(const Tensor& expected, const Tensor& actual) {
  Difference difference;
  if (expected == actual) return difference;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const int64_t distance = ulp_distance(expected, actual, i);
    if (distance == 0) continue;
    ++difference.count;
    difference.mean_signed_ulp +=
        static_cast<double>(distance) / static_cast<double>(expected.size());
    if (std::abs(distance) > difference.max_ulp) {
      difference.max_ulp = std::abs(distance);
      difference.worst = i;
    }
  }
  return difference;
}

}  // namespace exactq
