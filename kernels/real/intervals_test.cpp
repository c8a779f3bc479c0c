#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "kernels/real/kernels.hpp"

// Expected values are long doubles, which have 11 more bits and a far wider range.
namespace exactq::kernels::real {
namespace {

using Exact = long double;

class IntervalKernels : public testing::TestWithParam<Isa> {
 protected:
  const IntervalArithmetic& intervals = kernels_for(GetParam()).intervals;
};

const std::vector<double> kEdges{0,    DBL_TRUE_MIN, 0x1p-1030, DBL_MIN,     0x1.8p-600,
                                 0.1,  0.5,          1,         1 + 0x1p-52, 3,
                                 7e15, 0x1.3p600,    DBL_MAX,   INFINITY};

std::vector<double> with_negatives(std::vector<double> values) {
  for (size_t i = values.size(); i-- > 0;) values.push_back(-values[i]);
  return values;
}

// Dense in [0, limit], and in every binade.
std::vector<double> sweep(double limit) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> unit(0, 1);
  std::vector<double> values = kEdges;
  for (int i = 0; i < 30000; ++i) values.push_back(unit(random) * (i % 2 == 0 ? limit : 4));
  for (int exponent = -1074; exponent < 1023; ++exponent) {
    values.push_back(std::ldexp(1 + unit(random), exponent));
    if (exponent < 0) values.push_back(1 + std::ldexp(unit(random) - 0.5, exponent / 20));
  }
  return values;
}

struct FunctionCase {
  Function kind;
  std::vector<double> points;
  Exact (*exact)(Exact);
  double allowance;
};

// The exact value must lie in the middle half of each enclosure, so the estimate's error is at most
// half of what is allowed for it.
TEST_P(IntervalKernels, FunctionsStayWellWithinTheirAllowance) {
  const auto normal_cdf = [](Exact x) { return std::erfc(-x / std::sqrt(2.0L)) / 2; };
  const FunctionCase cases[]{
      {Function::Exp, with_negatives(sweep(760)), [](Exact x) { return std::exp(x); }, 0x1p-48},
      {Function::Log, sweep(100), [](Exact x) { return std::log(x); }, 0x1p-46},
      {Function::Sigmoid, with_negatives(sweep(760)),
       [](Exact x) { return 1 / (1 + std::exp(-x)); }, 0x1p-48},
      {Function::Tanh, with_negatives(sweep(30)), [](Exact x) { return std::tanh(x); }, 0x1p-46},
      {Function::Erf, with_negatives(sweep(30)), [](Exact x) { return std::erf(x); }, 0x1p-48},
      {Function::NormalCdf, with_negatives(sweep(45)), normal_cdf, 0x1p-46}};
  for (const auto& [kind, points, exact_of, allowance] : cases) {
    std::vector<double> low(points.size());
    std::vector<double> high(points.size());
    ASSERT_TRUE(intervals.function(kind, {{points.data()}, {points.data()}},
                                   {low.data(), high.data()}, std::ssize(points)));
    for (size_t i = 0; i < points.size(); ++i) {
      const Exact exact = exact_of(points[i]);
      const Exact allowed = std::fabs(exact) * allowance;
      bool holds = low[i] <= exact && (exact <= high[i] || std::isinf(high[i]));
      if (std::fabs(exact) > 0x1p-900 && std::fabs(exact) < 0x1p900) {
        const auto is_near = [&](double end) {
          const Exact distance = std::fabs(end - exact);
          const bool is_clamped = std::fabs(end) == 1 || low[i] == high[i];
          return distance <= 1.5 * allowed && (is_clamped || distance >= 0.5 * allowed);
        };
        holds = holds && is_near(low[i]) && is_near(high[i]);
      }
      if (!holds) {
        FAIL() << "function " << int(kind) << " at " << std::hexfloat << points[i] << ": " << low[i]
               << " " << exact << " " << high[i];
      }
    }
  }
}

TEST_P(IntervalKernels, LogAndSqrtOfWhatMayBeNegativeHaveNoMeaning) {
  const double low = -DBL_TRUE_MIN;
  const double high = 1;
  double out[2];
  EXPECT_FALSE(intervals.function(Function::Log, {{&low}, {&high}}, {out, out + 1}, 1));
  EXPECT_FALSE(intervals.unary(Unary::Sqrt, {{&low}, {&high}}, {out, out + 1}, 1));
}

// The ends, and zero if it lies between them. A real zero is +0.
std::vector<Exact> samples_of(Bounds<double> x) {
  std::vector<Exact> samples{x.low + 0.0, x.high + 0.0};
  if (x.low < 0 && x.high > 0) samples.push_back(0);
  return samples;
}

TEST_P(IntervalKernels, ArithmeticEnclosesEveryValueAndRefusesJustTheMeaningless) {
  const std::pair<Binary, std::function<Exact(Exact, Exact)>> cases[]{
      {Binary::Add, std::plus()},
      {Binary::Sub, std::minus()},
      {Binary::Mul, std::multiplies()},
      {Binary::Div, std::divides()}};
  const std::vector<double> edges = with_negatives(kEdges);
  std::mt19937 random(2);
  const auto draw = [&] {
    const double a = edges[random() % edges.size()];
    const double b = random() % 2 == 0 ? a : edges[random() % edges.size()];
    return Bounds<double>{std::min(a, b), std::max(a, b)};
  };
  for (int trial = 0; trial < 20000; ++trial) {
    const auto& [kind, exact_of] = cases[trial % 4];
    const Bounds<double> a = draw();
    const Bounds<double> b = draw();
    Bounds<double> out{};
    const bool meaningful = intervals.binary(kind, {{&a.low}, {&a.high}}, {{&b.low}, {&b.high}},
                                             {&out.low, &out.high}, 1);
    bool has_nan = false;
    bool encloses = true;
    for (const Exact x : samples_of(a)) {
      for (const Exact y : samples_of(b)) {
        const Exact exact = exact_of(x, y);
        has_nan = has_nan || std::isnan(exact);
        encloses = encloses && out.low <= exact && exact <= out.high;
      }
    }
    if (meaningful == has_nan || (meaningful && !encloses)) {
      FAIL() << "operation " << int(kind) << std::hexfloat << " [" << a.low << ", " << a.high
             << "] [" << b.low << ", " << b.high << "] gave [" << out.low << ", " << out.high
             << "]";
    }
  }
}

TEST_P(IntervalKernels, ResultsThatAreDoublesStayPoints) {
  const auto result = [&](Binary kind, double a, double b) {
    std::pair<double, double> out;
    EXPECT_TRUE(intervals.binary(kind, {{&a}, {&a}}, {{&b}, {&b}}, {&out.first, &out.second}, 1));
    return out;
  };
  EXPECT_EQ(result(Binary::Mul, 0.1F, 255), std::pair(0.1F * 255.0, 0.1F * 255.0));
  EXPECT_EQ(result(Binary::Div, 0.1F * 2.5, 0.1F), std::pair(2.5, 2.5));
  EXPECT_EQ(result(Binary::Sub, 0.1, 0.1), std::pair(0.0, 0.0));
  EXPECT_LT(result(Binary::Add, 1, 0x1p-200).first, result(Binary::Add, 1, 0x1p-200).second);
  EXPECT_LT(result(Binary::Div, 1, 3).first, result(Binary::Div, 1, 3).second);
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, IntervalKernels, testing::ValuesIn(available_isas()),
                         [](const auto& info) { return std::string(name_of(info.param)); });

}  // namespace
}  // namespace exactq::kernels::real
