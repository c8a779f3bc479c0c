// The kernels' Wide numbers against exact fractions.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "engine/general/chunks.hpp"

namespace exactq::engine::general {
namespace {

using Number = real::Wide<double>;
using enum real::WideOperation;

Rational end_of(Number x, int side) {
  return Rational(x.head) + Rational(x.tail) + side * Rational(x.radius);
}

class WideKernels : public testing::TestWithParam<Isa> {
 protected:
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  double fraction() { return std::uniform_real_distribution(-1.0, 1.0)(random_); }

  Number any_number() {
    const int reach = between(0, 3) == 0 ? 1020 : 3;
    const double head =
        between(0, 5) == 0 ? between(-3, 3) : std::ldexp(fraction(), between(-reach, reach));
    const auto share = [&] {
      if (between(0, 2) == 0) return 0.0;
      return std::ldexp(head * fraction(), between(0, 1) == 0 ? -53 : between(-110, 1));
    };
    return {head, share(), std::fabs(share())};
  }

  static real::WideValues repeated(const Number& x) {
    return {{&x.head, true}, {&x.tail, true}, {&x.radius, true}};
  }

  Number compute(real::WideOperation operation, Number a, Number b = {}, int64_t count = 1) const {
    Number out{};
    wide_.compute(operation, repeated(a), repeated(b), {&out.head, &out.tail, &out.radius}, count);
    return out;
  }

  // Void results hold anything. Of the others, both x and its interval must pass the test.
  bool holds(Number x, const std::function<bool(Rational low, Rational high)>& encloses) {
    double low = 0;
    double high = 0;
    if (!wide_.narrow(repeated(x), {&low, &high}, 1)) return true;
    ++checked;
    return encloses(end_of(x, -1), end_of(x, 1)) && encloses(low, high);
  }

  int checked = 0;

 private:
  const real::WideArithmetic& wide_ = real::kernels_for(GetParam()).wide;
  std::mt19937_64 random_{1};
};

auto around(const Rational& value) {
  return [=](const Rational& low, const Rational& high) { return low <= value && value <= high; };
}

TEST_P(WideKernels, HoldTheResultsAtTheirOperandsEnds) {
  constexpr int kTrials = 6000;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Number a = any_number();
    const Number b = trial % 4 == 0 ? Number{-a.head, a.tail * fraction(), 0} : any_number();
    const Rational x = end_of(a, between(0, 1) * 2 - 1);
    const Rational y = end_of(b, between(0, 1) * 2 - 1);
    const int count = between(1, 20);
    const auto inverts = [&](const Rational& low, const Rational& high) {
      return x != 0 && around(1 / x)(low, high);
    };
    const auto squares = [&](const Rational& low, const Rational& high) {
      return x >= 0 && (low < 0 || low * low <= x) && x <= high * high;
    };
    ASSERT_TRUE(holds(compute(Add, a, b), around(x + y))) << trial;
    ASSERT_TRUE(holds(compute(Sub, a, b), around(x - y))) << trial;
    ASSERT_TRUE(holds(compute(Mul, a, b), around(x * y))) << trial;
    ASSERT_TRUE(holds(compute(Sum, a, a, count), around(x * count))) << trial;
    ASSERT_TRUE(holds(compute(Reciprocal, a), inverts)) << trial;
    ASSERT_TRUE(holds(compute(Sqrt, a), squares)) << trial;
  }
  EXPECT_GT(checked, 5 * kTrials);
}

TEST_P(WideKernels, KeepAboutAHundredBits) {
  const Number root = compute(Sqrt, compute(Reciprocal, {3, 0, 0}));
  const Number one = compute(Sum, compute(Mul, root, root), {}, 3);
  EXPECT_TRUE(around(1)(end_of(one, -1), end_of(one, 1)));
  EXPECT_LT(one.radius, 0x1p-96);
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, WideKernels, testing::ValuesIn(available_isas()),
                         [](const auto& info) { return std::string(name_of(info.param)); });

}  // namespace
}  // namespace exactq::engine::general
