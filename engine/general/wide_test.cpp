// The kernels' Wide numbers against exact fractions.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "engine/general/weight_product.hpp"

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
    kernels.compute(operation, repeated(a), repeated(b), {&out.head, &out.tail, &out.radius},
                    count);
    return out;
  }

  // Void results hold anything. Of the others, both x and its interval must pass the test.
  bool holds(Number x, const std::function<bool(Rational low, Rational high)>& encloses) {
    double low = 0;
    double high = 0;
    if (!kernels.narrow(repeated(x), {&low, &high}, 1)) return true;
    ++checked;
    return encloses(end_of(x, -1), end_of(x, 1)) && encloses(low, high);
  }

  int checked = 0;
  const real::WideArithmetic& kernels = real::kernels_for(GetParam()).wide;

 private:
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

// With z the standardized value, (y - bias) / gain must hold z at its ends, which squares can show.
TEST_P(WideKernels, ANormalizationHoldsItsResult) {
  constexpr int kTrials = 150;
  for (int trial = 0; trial < kTrials; ++trial) {
    const int length = between(2, 20);
    const double middle = trial % 3 == 0 ? 1000 : 0;
    std::vector<double> heads, tails, radii, addends, gains, biases;
    std::vector<Rational> centered;
    Rational mean;
    for (int i = 0; i < length; ++i) {
      heads.push_back(middle + fraction());
      tails.push_back(std::ldexp(heads[i] * fraction(), trial % 5 == 0 ? -20 : -53));
      radii.push_back(trial % 2 == 0 ? 0 : std::ldexp(1, between(-90, -30)));
      addends.push_back(static_cast<float>(fraction()));
      gains.push_back(static_cast<float>(2 + fraction()));
      biases.push_back(static_cast<float>(std::ldexp(fraction(), between(-9, 9))));
      centered.push_back(end_of({heads[i], tails[i], radii[i]}, between(0, 1) * 2 - 1) +
                         addends[i]);
      mean += centered[i] / 8;
    }
    Rational variance(0x1p-20);
    for (Rational& d : centered) {
      d -= mean;
      variance += d * d / 4;
    }
    const double zero = 0;
    std::vector<double> scratch(3 * (length + real::kMaxLanes));
    kernels.normalize({{{heads.data()}, {tails.data()}, {radii.data()}},
                       {{addends.data()}, {&zero, true}, {&zero, true}},
                       {0.125},
                       {0.25},
                       {0x1p-20},
                       {gains.data()},
                       {biases.data()},
                       length,
                       scratch.data(),
                       {heads.data(), tails.data(), radii.data()}});
    for (int i = 0; i < length; ++i) {
      const auto signed_square = [&](const Rational& end) -> Rational {
        const Rational z = (end - biases[i]) / gains[i];
        return z * abs(z) * variance;
      };
      const auto encloses = [&](const Rational& low, const Rational& high) {
        return around(centered[i] * abs(centered[i]))(signed_square(low), signed_square(high));
      };
      ASSERT_TRUE(holds({heads[i], tails[i], radii[i]}, encloses)) << trial;
      const bool is_tame = trial % 2 == 0 && trial % 3 != 0 && trial % 5 != 0;
      EXPECT_LT(is_tame ? radii[i] : 0, 0x1p-88);
    }
  }
  EXPECT_GT(checked, 9 * kTrials);
}

TEST_P(WideKernels, AWeightProductHoldsItsSum) {
  constexpr int64_t kDepth = 300, kColumns = 19, kBlock = 128;
  Workspace workspace(GetParam());
  const Resources resources(workspace);
  for (const int reach : {0, 20, 120}) {
    const auto draw = [&](DataType type, const Shape& shape, bool is_extreme = false) {
      Tensor x(type, shape);
      for (int64_t i = 0; i < x.size(); ++i) {
        const double value =
            is_extreme ? 1 - 0x1p-24
                       : static_cast<float>(std::ldexp(fraction(), between(-reach, reach)));
        x.set_real(i, is_float(type) ? value : is_extreme && i >= kColumns ? 255 : between(0, 255));
      }
      return Operand{x};
    };
    const std::vector<Operand> in{draw(DataType::Float32, {1, kDepth}, reach == 0),
                                  draw(DataType::UInt8, {kDepth, kColumns}, reach == 0),
                                  draw(DataType::Float32, {3, kColumns}),
                                  draw(DataType::UInt8, {3, kColumns}),
                                  {},
                                  {}};
    plan::Plan plan;
    for (const Operand& x : std::span(in).first(4)) {
      plan.steps.push_back(
          {plan::Read{}, {}, x.codes.shape(), plan::domain_of(x.codes.type()), {}, x.codes.type()});
    }
    plan.steps.push_back({plan::Apply{op::Dequantize{{0, kBlock}}},
                          {1, 2, 3},
                          {kDepth, kColumns},
                          plan::Domain::Enclosure});
    plan.steps.push_back(
        {plan::Apply{op::MatMul{}}, {0, 4}, {1, kColumns}, plan::Domain::Enclosure});
    const WideTensor sums = WeightProduct::match(plan, 5, in, resources)->multiply(in[0]).value();
    for (int64_t column = 0; column < kColumns; ++column) {
      Rational exact, magnitude;
      for (int64_t k = 0; k < kDepth; ++k) {
        const int64_t block = k / kBlock * kColumns + column;
        const Rational term =
            Rational(in[0].codes.real_at(k)) * in[2].codes.real_at(block) *
            (in[1].codes.real_at(k * kColumns + column) - in[3].codes.real_at(block));
        exact += term;
        magnitude += abs(term);
      }
      const Number sum{sums.head.codes.real_at(column), sums.tail.codes.real_at(column),
                       sums.radius.codes.real_at(column)};
      EXPECT_TRUE(holds(sum, around(exact))) << reach;
      EXPECT_LT(reach == 0 ? sum.radius : 0, magnitude.get_d() * 0x1p-90);
    }
  }
  EXPECT_EQ(checked, 3 * kColumns);
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, WideKernels, testing::ValuesIn(available_isas()),
                         [](const auto& info) { return std::string(name_of(info.param)); });

}  // namespace
}  // namespace exactq::engine::general
