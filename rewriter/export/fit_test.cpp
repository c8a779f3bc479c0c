#include "rewriter/export/fit.hpp"

#include <gtest/gtest.h>

#include <random>

#include "prover/formula.hpp"
#include "prover/rounding.hpp"

namespace exactq::exporter {
namespace {

// A Requantize of one channel, in a plan that gives its operands' ranges.
struct Rounding {
  plan::Requantize::Channel channel;
  std::vector<Range> ranges;

  plan::Requantize step() const { return {Array(channel)}; }

  bool is_proved(const plan::Formula& formula) const {
    plan::Plan plan;
    plan::Step last{.action = step()};
    for (const Range range : ranges) {
      last.operands.push_back(static_cast<plan::Slot>(plan.steps.size()));
      plan.steps.push_back({.range = range});
    }
    plan.steps.push_back(last);
    return prover::formula_holds(plan, static_cast<plan::Slot>(ranges.size()), formula);
  }

  bool agrees_everywhere(const plan::Formula& formula) const {
    Shape sizes;
    for (const Range range : ranges) sizes.push_back(range.high - range.low + 1);
    const plan::Formula::Channel& fitted = formula.channels.values[0];
    for (int64_t index = 0; index < element_count(sizes); ++index) {
      const Shape place = coordinates_of(index, sizes);
      const auto sum = [&](auto total, const auto& factors) {
        for (size_t i = 0; i < place.size(); ++i) total += factors[i] * (ranges[i].low + place[i]);
        return total;
      };
      BigInt code = fitted.base;
      for (const plan::Quotient& quotient : fitted.quotients) {
        BigInt part = sum(quotient.offset, quotient.factors);
        mpz_fdiv_q(part.get_mpz_t(), part.get_mpz_t(), quotient.divisor.get_mpz_t());
        code += part;
      }
      const prover::GridPoint grid{1, channel.zero_point, channel.clamp};
      if (code != grid.code(sum(channel.offset, channel.scales))) return false;
    }
    return true;
  }
};

// Short fractions make ties, and long ones need several words.
Rounding random_rounding(std::mt19937_64& random) {
  const auto fraction = [&]() -> Rational {
    const auto part = [&] { return static_cast<int64_t>(random() >> (2 + random() % 62)); };
    const int64_t denominator = part() + 1;
    return Rational(static_cast<int64_t>(random() % denominator)) / denominator * 3 - 1;
  };
  Rounding rounding{{.offset = fraction(), .zero_point = 3, .clamp = range_of(DataType::Int32)}};
  const uint64_t count = 1 + random() % 2;
  for (uint64_t i = 0; i < count; ++i) {
    rounding.channel.scales.push_back(fraction());
    const auto low = static_cast<int64_t>(random() % 100) - 80;
    rounding.ranges.push_back(
        {low, low + static_cast<int64_t>(random() % (count == 1 ? 200 : 12))});
  }
  return rounding;
}

TEST(Fit, GivesEveryCodeAndIsProved) {
  std::mt19937_64 random;
  for (int trial = 0; trial < 1000; ++trial) {
    const Rounding rounding = random_rounding(random);
    const plan::Formula formula = fit_formula(rounding.step(), rounding.ranges);
    ASSERT_TRUE(rounding.agrees_everywhere(formula)) << trial;
    ASSERT_TRUE(rounding.is_proved(formula)) << trial;
  }
}

TEST(Fit, IsNotProvedOnceItIsWrong) {
  std::mt19937_64 random;
  int wrong = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const Rounding rounding = random_rounding(random);
    plan::Formula formula = fit_formula(rounding.step(), rounding.ranges);
    plan::Quotient& quotient = formula.channels.values[0].quotients.back();
    (trial % 2 == 0 ? quotient.offset : quotient.factors[0]) += trial % 4 < 2 ? 1 : -1;
    if (rounding.agrees_everywhere(formula)) continue;
    ++wrong;
    ASSERT_FALSE(rounding.is_proved(formula)) << trial;
  }
  EXPECT_GT(wrong, 100);
}

TEST(Fit, IsNotProvedIfItRoundsTiesUp) {
  const Rounding halving{{{Rational(1, 2)}, 0, 0, {0, 255}}, {{0, 9}}};
  EXPECT_FALSE(halving.is_proved({Array(plan::Formula::Channel{{{{1}, 1, 2}}, 0, {0, 255}})}));
}

}  // namespace
}  // namespace exactq::exporter
