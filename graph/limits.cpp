#include "graph/limits.hpp"

#include <algorithm>

#include "graph/error.hpp"

namespace exactq::limits {

void check_shape(const Shape& shape) {
  if (std::ssize(shape) > kRank) {
    throw BadInput("rank {} is past the limit of {}", shape.size(), kRank);
  }
  // Empty axes count as 1, so that the strides of an empty tensor cannot overflow either.
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) throw BadInput("shape {} has a negative size", to_string(shape));
    if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) || count > kElements) {
      throw BadInput("shape {} is past the limit of {} elements", to_string(shape), kElements);
    }
  }
}

}  // namespace exactq::limits
