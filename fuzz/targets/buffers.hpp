#pragma once

#include <vector>

#include "fuzz/choices.hpp"

// For the kernels' targets. Buffers have exactly the size that a kernel is promised, so that ASan
// sees any access beyond them.
namespace exactq::fuzz {

// Up to a few vectors of the widest ISA.
inline int64_t choose_count(Choices& choose, int64_t most = 140) {
  return choose.between(1, choose.one_in(4) ? most : std::min<int64_t>(most, 20));
}

// Whole multiples of `unit`, of which many are at the ends of the range.
template <class T>
std::vector<T> random_buffer(Choices& choose, int64_t count, Range range, double unit = 1) {
  Random random = choose.stream();
  std::vector<T> buffer(count);
  for (T& element : buffer) {
    const uint64_t place = random.below(8);
    const int64_t whole = place == 0 ? range.low : place == 1 ? range.high : random.in(range);
    element = std::is_integral_v<T> ? static_cast<T>(whole)
                                    : static_cast<T>(static_cast<double>(whole) * unit);
  }
  return buffer;
}

}  // namespace exactq::fuzz
