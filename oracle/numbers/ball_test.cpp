// Balls against exact fractions.
#include "oracle/numbers/ball.hpp"

#include <gtest/gtest.h>

#include <random>

namespace exactq::oracle {
namespace {

Rational end_of(const Ball& x, int side) {
  return Rational(x.high) + Rational(x.low) + side * Rational(x.radius);
}

bool holds(const Ball& x, const Rational& value) {
  if (!std::isfinite(x.high)) return x.is_unknown();
  const Interval ends = x.to_interval();
  return end_of(x, -1) <= value && value <= end_of(x, 1) &&
         (ends.is_unknown() || (ends.low <= value && value <= ends.high));
}

class Balls : public ::testing::Test {
 protected:
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  double fraction() { return std::uniform_real_distribution(-1.0, 1.0)(random_); }

  Ball any_ball() {
    const int reach = between(0, 3) == 0 ? 1020 : 3;
    const double high =
        between(0, 5) == 0 ? between(-3, 3) : std::ldexp(fraction(), between(-reach, reach));
    const double low = between(0, 3) == 0 ? 0 : high * fraction() * 0x1p-53;
    const double radius = between(0, 1) == 0 ? 0 : std::ldexp(std::fabs(high), between(-110, 1));
    return {high, low, radius};
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(Balls, HoldTheResultsAtTheirOperandsEnds) {
  for (int trial = 0; trial < 10000; ++trial) {
    const Ball a = any_ball();
    Ball b = any_ball();
    if (trial % 4 == 0) b = {-a.high, a.low * fraction(), a.radius};
    for (int corner = 0; corner < 4; ++corner) {
      const Rational x = end_of(a, corner / 2 * 2 - 1);
      const Rational y = end_of(b, corner % 2 * 2 - 1);
      ASSERT_TRUE(holds(a + b, x + y)) << trial;
      ASSERT_TRUE(holds(a * b, x * y)) << trial;
      ASSERT_TRUE(y == 0 || holds(a / b, x / y)) << trial;
      ASSERT_TRUE(holds(abs(a), abs(x))) << trial;
      ASSERT_TRUE(holds(min(a, b), std::min(x, y))) << trial;
      ASSERT_TRUE(holds(Ball::of(x / 3), x / 3)) << trial;
      const Ball root = sqrt(a);
      if (root.is_unknown()) continue;
      const Rational least = std::max(end_of(root, -1), Rational(0));
      ASSERT_TRUE(least * least <= x && x <= end_of(root, 1) * end_of(root, 1)) << trial;
    }
  }
}

TEST_F(Balls, KeepAboutAHundredBits) {
  const Ball third = Ball(1.0) / Ball(3.0);
  const Ball one = sqrt(third) * sqrt(third + third + third + third) * Ball(1.5);
  EXPECT_TRUE(holds(one, 1));
  EXPECT_LT(one.radius, 0x1p-98);
}

}  // namespace
}  // namespace exactq::oracle
