#include <gmock/gmock.h>

#include <array>
#include <cfenv>
#include <cmath>

#include "api/gtest.hpp"
#include "driver/session.hpp"
#include "graph/builder.hpp"

namespace exactq {
namespace {

using enum DataType;
using testing::HasSubstr;
using testing::Not;
using Codes = std::vector<int8_t>;

// Halves four codes.
Model halving() {
  ModelBuilder builder;
  const std::string x = builder.input("x", Int8, {2, 2});
  builder.output(builder.quantize(builder.dequantize(x, 1, Int8), 2, Int8), Int8);
  return builder.model();
}

const Tensor kInput = Tensor::of_integers(Int8, {2, 2}, {1, 3, 5, 8});

template <class Outputs>
std::string complaint(const OracleMatcher& matcher, const Outputs& outputs) {
  testing::StringMatchResultListener listener;
  EXPECT_FALSE(testing::ExplainMatchResult(matcher, outputs, &listener));
  return listener.str();
}

TEST(Library, IgnoresTheCallersRoundingModeAndRestoresIt) {
  ModelBuilder builder;
  builder.output(builder.quantize(builder.input("x", Float32, {4}), 1, Int8), Int8);
  const Tensor input = Tensor::of_reals(Float32, {4}, {0.25, 0.5, -1.75, 2.5});
  const std::vector expected{Tensor::of_integers(Int8, {4}, {0, 0, -2, 2})};
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    EXPECT_TRUE(Session(builder.model()).run({input}) == expected);
    EXPECT_TRUE(Reference(builder.model(), {input}).outputs() == expected);
    EXPECT_EQ(std::fegetround(), mode);
  }
  std::fesetround(FE_TONEAREST);
}

TEST(Matcher, TakesTensorsOrPlainElements) {
  const OracleMatcher matcher = EqualsOracle(halving(), {kInput});
  const Tensor halves = Tensor::of_integers(Int8, {2, 2}, {0, 2, 2, 4});
  EXPECT_THAT(halves, matcher);
  EXPECT_THAT(std::vector{halves}, matcher);
  EXPECT_THAT((Codes{0, 2, 2, 4}), matcher);
  EXPECT_THAT((std::array<int8_t, 4>{0, 2, 2, 4}), matcher);
}

TEST(Matcher, GivesTheElementBothValuesTheShareAndTheMean) {
  const std::string text = complaint(EqualsOracle(halving(), {kInput}), Codes{0, 2, 1, 4});
  EXPECT_THAT(text, HasSubstr("[1, 0] is 1 where 2 is exact"));
  EXPECT_THAT(text, HasSubstr("1 of 4 elements differ (25%)"));
  EXPECT_THAT(text, HasSubstr("mean signed error -0.25 ULP"));
}

TEST(Matcher, AllowsOnlyTheStepsThatItIsGiven) {
  EXPECT_THAT((Codes{1, 2, 3, 4}), IsNearOracle(halving(), {kInput}));
  EXPECT_THAT((Codes{0, 2, 2, 6}), IsNearOracle(halving(), {kInput}, 2));
  const std::string text = complaint(IsNearOracle(halving(), {kInput}), Codes{0, 2, 2, 6});
  EXPECT_THAT(text, HasSubstr("[1, 1] is 6 where 4 is exact"));
  EXPECT_THAT(text, HasSubstr("(25%), by up to 2 ULP; mean signed error +0.5 ULP"));
}

TEST(Matcher, AllowsAFloatOutputItsCancellation) {
  ModelBuilder builder;
  const float above = std::nextafter(0.1F, 1.0F);
  const std::string x = builder.dequantize(builder.input("x", Int8, {2}), above, Int8);
  const std::string y = builder.dequantize(builder.input("y", Int8, {2}), 0.1F, Int8);
  builder.output(builder.node("Sub", {x, y}), Float32);
  const auto codes = [](int64_t second) { return Tensor::of_integers(Int8, {2}, {3, second}); };
  const std::vector inputs{codes(3), codes(0)};
  const float cancelled = 3 * above - 3 * 0.1F;
  const std::vector in_floats{cancelled, 3 * above};
  EXPECT_THAT(in_floats, Not(EqualsOracle(builder.model(), inputs)));
  EXPECT_THAT(in_floats, IsNearOracle(builder.model(), inputs));
  EXPECT_THAT((std::vector{0.001F, 3 * above}), Not(IsNearOracle(builder.model(), inputs)));
  // Where every element cancels, the allowance would pass anything.
  EXPECT_THAT(
      complaint(IsNearOracle(builder.model(), {codes(3), codes(3)}), std::vector(2, cancelled)),
      HasSubstr("undecided"));
}

TEST(Matcher, NamesAWrongTypeShapeOrCount) {
  for (const OracleMatcher& matcher :
       {EqualsOracle(halving(), {kInput}), IsNearOracle(halving(), {kInput})}) {
    EXPECT_THAT(complaint(matcher, std::vector<uint8_t>(4)), HasSubstr("type that holds int8"));
    EXPECT_THAT(complaint(matcher, Codes(3)), HasSubstr("3 elements do not make int8[2, 2]"));
    EXPECT_THAT(complaint(matcher, Tensor::zeros(Int8, {4})), HasSubstr("it is int8[4] where"));
    EXPECT_THAT(complaint(matcher, std::vector<Tensor>()), HasSubstr("0 outputs were given"));
    EXPECT_THAT(complaint(matcher, Tensor()), HasSubstr("no value"));
  }
}

TEST(Reference, RefusesInputsThatTheModelDoesNotTake) {
  EXPECT_THROW(Reference(halving(), {}), BadInput);
  EXPECT_THROW(Reference(halving(), {Tensor::zeros(UInt8, {2, 2})}), BadInput);
}

}  // namespace
}  // namespace exactq
