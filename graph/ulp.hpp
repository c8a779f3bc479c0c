#pragma once

#include <cstdint>

#include "graph/tensor.hpp"

namespace exactq {

// How one tensor differs from another, in steps of an integer code or units in a float's last
// place. Both zeros are equal, as are all NaNs; a NaN is as far from a number as can be.
struct Difference {
  int64_t count = 0;  // Of elements that differ.
  int64_t max_ulp = 0;
  int64_t worst = 0;           // The first element that differs by max_ulp.
  double mean_signed_ulp = 0;  // Of actual less expected, over all elements.
};

// The two must have the same type and shape.
Difference difference_between(const Tensor& expected, const Tensor& actual);

// The signed distance at one element, saturated.
int64_t ulp_distance(const Tensor& expected, const Tensor& actual, int64_t index);

}  // namespace exactq
