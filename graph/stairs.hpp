#pragma once

#include <cstdint>
#include <vector>

namespace exactq {

// A function of an integer has `value` from `start` until the next stair starts.
struct Stair {
  int64_t start;
  int64_t value;
};

// By ascending start. The first starts at the lowest operand.
using Stairs = std::vector<Stair>;

}  // namespace exactq
