#pragma once

#include <cstdint>

namespace exactq::oracle {

// sums[row * stride + column] = the dot product of left[row] and right[column], where `left` and
// `right` hold vectors of `depth` elements, one after another.
template <class Element, class Sum>
struct DotProducts {
  const Element* left;
  const Element* right;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Sum* sums;
  int64_t stride;
};

// The caller makes sure that no sum can overflow.
void compute(const DotProducts<int16_t, int32_t>& products);
// Adds in no particular order.
void compute(const DotProducts<double, double>& products);

// A sum of n products, and the sum of the errors of all its roundings. With u = 2^-53, those errors
// come to at most (n + 1) u times the sum M of the products' magnitudes, and each is rounded at
// most n times. So, to first order and underflow aside, high + low is off by at most n (n + 1) u^2
// M.
struct CompensatedSum {
  double high;
  double low;
};
void compute(const DotProducts<double, CompensatedSum>& products);

}  // namespace exactq::oracle
