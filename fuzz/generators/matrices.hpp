#pragma once

#include "fuzz/generators/shapes.hpp"

namespace exactq::fuzz {

// The shapes of a matrix product, given its left operand's.
struct Matrices {
  Shape right;
  Shape output;
  int64_t depth;
  int64_t columns;

  Matrices(Draft& draft, const Shape& left)
      : depth(left.back()),
        columns(choose_channels(draft, with_size(left, std::ssize(left) - 1, 1), depth)) {
    right = {depth, columns};
    output = with_size(left, std::ssize(left) - 1, columns);
  }

  // Weights in this extent give sums about as large as the inputs.
  Extent weight_extent() const { return Extent::around(0, 1.2 / std::sqrt(depth)); }
  Extent product(const Flow& left, const Flow& other) const {
    return sum_of_products(left.extent, other.extent, static_cast<double>(depth));
  }
};

}  // namespace exactq::fuzz
