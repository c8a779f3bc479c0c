#pragma once

#include <cstdint>

#include "graph/data_type.hpp"

namespace exactq {

// SplitMix64. Unlike the standard distributions, it gives the same numbers with every library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }
  uint64_t below(uint64_t count) {
    return static_cast<uint64_t>(__uint128_t{next()} * count >> 64);
  }
  int64_t in(Range range) {
    return range.low + static_cast<int64_t>(below(range.high - range.low + 1));
  }
  double real(double low, double high) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(next() >> 11);
  }

 private:
  uint64_t state_;
};

}  // namespace exactq
