#pragma once

#include <vector>

#include "prover/arithmetic/product.hpp"

namespace exactq::prover {

// What a channel's sum of products can be, over all inputs. The bias is not included.
struct Reach {
  Range sums;  // Both ends are reached, unless the data were padded, pooled or repeated before.
  int64_t stride = 1;  // Every sum is a multiple of it.
  // The rows that reach the two ends.
  int64_t low_row = 0;
  int64_t high_row = 0;
  int64_t pair_loss = 0;  // The most that saturating pair sums can add or take away.

  int64_t row_for(int64_t sum) const { return sum < 0 ? low_row : high_row; }
};

// A window may meet pads at the graph's sizes where it meets data at others.
enum class Taps : uint8_t { AtTheseSizes, All };

// For each channel. Weights that are not constants may have any codes.
std::vector<Reach> reach_of(const Product& product, Taps taps);

}  // namespace exactq::prover
