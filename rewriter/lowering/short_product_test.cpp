#include "rewriter/lowering/short_product.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace exactq::rewriter {
namespace {

TEST(ShortProduct, IsGmpsOnBothSidesOfEachLimb) {
  const std::vector<BigInt> odds{1, 3, 15 * 1000003, UINT64_MAX, BigInt(UINT64_MAX) + 2};
  std::vector<Rational> values{0};
  for (const BigInt& top : odds) {
    for (const BigInt& bottom : odds) {
      for (const int twos : {0, 1, 40, 63, 64, 65, 127, 128}) {
        Rational value(top, bottom);
        value.canonicalize();
        values.emplace_back(value << twos);
        values.emplace_back(-value >> twos);
      }
    }
  }
  for (const Rational& a : values) {
    for (const Rational& b : values) {
      Rational product;
      set_to_product(product, a, b);
      ASSERT_EQ(product, Rational(a * b)) << a << " * " << b;
    }
  }
}

}  // namespace
}  // namespace exactq::rewriter
