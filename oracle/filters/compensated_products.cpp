// Ogita, Rump and Oishi's Dot2. Unlike dot_products.cpp, this must not be reassociated.
#include <vector>

#include "oracle/filters/dot_products.hpp"
#include "oracle/filters/widest_vectors.hpp"
#include "oracle/numbers/interval.hpp"

namespace exactq::oracle {
namespace {

constexpr int kLanes = 16;

[[gnu::always_inline]] inline void add_product(double a, double b, double& high, double& low) {
  const double product = a * b;
  const double sum = high + product;
  low += outward::sum_error(high, product, sum) + std::fma(a, b, -product);
  high = sum;
}

// The lanes are columns, so that a compiler turns the innermost loop into vector code.
EXACTQ_ON_WIDEST_VECTORS void multiply_strip(const DotProducts<double, CompensatedSum>& p,
                                             const double* strip, int64_t first, int64_t columns) {
  for (int64_t row = 0; row < p.rows; ++row) {
    double highs[kLanes] = {};
    double lows[kLanes] = {};
    for (int64_t k = 0; k < p.depth; ++k) {
      const double a = p.left[row * p.depth + k];
      for (int c = 0; c < kLanes; ++c) add_product(a, strip[k * kLanes + c], highs[c], lows[c]);
    }
    for (int c = 0; c < columns; ++c) p.sums[row * p.stride + first + c] = {highs[c], lows[c]};
  }
}

}  // namespace

void compute(const DotProducts<double, CompensatedSum>& products) {
  std::vector<double> strip(products.depth * kLanes);
  for (int64_t first = 0; first < products.columns; first += kLanes) {
    const int64_t columns = std::min<int64_t>(kLanes, products.columns - first);
    for (int64_t k = 0; k < products.depth; ++k) {
      for (int64_t c = 0; c < columns; ++c)
        strip[k * kLanes + c] = products.right[(first + c) * products.depth + k];
    }
    multiply_strip(products, strip.data(), first, columns);
  }
}

}  // namespace exactq::oracle
