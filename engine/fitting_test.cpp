#include "engine/fitting.hpp"

#include <bit>

#include "engine/test_plans.hpp"

namespace exactq::engine::testing {
namespace {

constexpr int64_t kMagnitude = 3'000'000;

// What kernels::Fit says that the kernels compute.
int64_t fitted_code(const kernels::Fit& fit, int64_t sum, Range clamp) {
  const auto operand = std::bit_cast<float>(static_cast<int32_t>(sum + *fit.addends));
  const auto bits = std::bit_cast<int32_t>(std::fma(operand, *fit.scales, *fit.offsets));
  return std::clamp<int64_t>(static_cast<int16_t>(bits), clamp.low, clamp.high);
}

FitTable fit_of(const plan::Requantize::Channel& channel, Isa isa = Isa::Scalar) {
  const int32_t window = 0;
  return {
      kernels::kernels_for(isa),
      {Array<plan::Requantize::Channel>(channel)},
      {.windows = &window,
       .range = {static_cast<int32_t>(channel.zero_point), static_cast<uint8_t>(channel.clamp.low),
                 static_cast<uint8_t>(channel.clamp.high)}},
      kMagnitude};
}

TEST(Fitting, AFitStepsWhereTheRationalsDo) {
  Random random;
  int fitted = 0;
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    const plan::Requantize::Channel channel{
        {fraction(random.between(1 << 29, 1 << 30), int64_t{1000000007} << random.between(6, 12))},
        fraction(random.between(-999999, 999999), 9973),
        random.between(0, 255),
        {random.one_of({0, 0, 128}), random.one_of({255, 255, 143})}};
    const FitTable table = fit_of(channel, available_isas()[trial % available_isas().size()]);
    if (table.fit().misfits_before[1] != 0) continue;
    ++fitted;
    Integers sums{-kMagnitude, kMagnitude};
    for (int64_t code = channel.clamp.low; code <= channel.clamp.high; ++code) {
      const Rational tie = code - channel.zero_point + Rational(1, 2);
      const int64_t near = BigInt(Rational((tie - channel.offset) / channel.scales[0])).get_si();
      sums.insert(sums.end(), {near - 1, near, near + 1, random.between(-kMagnitude, kMagnitude)});
    }
    for (const int64_t sum : sums) {
      if (std::abs(sum) > kMagnitude) continue;
      ASSERT_EQ(fitted_code(table.fit(), sum, channel.clamp), requantized(channel, {sum})) << sum;
    }
  }
  EXPECT_GT(fitted, 100);
  EXPECT_LT(fitted, 300);
}

TEST(Fitting, AChannelWithOneCodeHasAFit) {
  for (const Rational& offset : {fraction(-900, 1), fraction(52, 7), fraction(1 << 20, 3)}) {
    const plan::Requantize::Channel channel{{fraction(-1, 1000000007)}, offset, 3, {0, 255}};
    const FitTable table = fit_of(channel);
    ASSERT_EQ(table.fit().misfits_before[1], 0);
    for (const int64_t sum : {-kMagnitude, kMagnitude}) {
      EXPECT_EQ(fitted_code(table.fit(), sum, channel.clamp), requantized(channel, {sum}));
    }
  }
}

TEST(Fitting, TiesFallingLinesAndLongLinesHaveNone) {
  const Rational offset = fraction(1, 7);
  for (const auto& [scale, shift] : {std::pair<Rational, Rational>{fraction(1, 256), 0},
                                     {fraction(-1, 301), offset},
                                     {fraction(1, 1000000007), fraction(499, 1000)},
                                     {fraction(1, 11), offset}}) {
    EXPECT_EQ(fit_of({{scale}, shift, 3, {0, 255}}).fit().misfits_before[1], 1) << scale;
  }
}

}  // namespace
}  // namespace exactq::engine::testing
