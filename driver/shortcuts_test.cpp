// Where the engine runs something simpler than the plans say, on every code.
#include <gtest/gtest.h>

#include "driver/session.hpp"
#include "graph/builder.hpp"
#include "graph/error.hpp"

namespace exactq {
namespace {

using enum DataType;

constexpr int64_t kChannels = 5;
const Shape kShape{1, kChannels, 16, 16};

class EveryCode : public testing::TestWithParam<Isa> {
 protected:
  std::string through_codes(const std::string& real, float scale, DataType type,
                            int64_t zero_point) {
    return builder.dequantize(builder.quantize(real, scale, type, zero_point), scale, type,
                              zero_point);
  }

  std::string channels(const std::vector<double>& values) {
    return builder.constant(Tensor::of_reals(Float32, {kChannels}, values));
  }

  static Tensor codes(int64_t lowest = -128) {
    std::vector<int64_t> values(element_count(kShape));
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = std::max(i % 256 - 128, lowest);
    return Tensor::of_integers(Int8, kShape, values);
  }

  void expect_the_oracles_bits(const Tensor& input = codes()) {
    const auto expected = Session(builder.model(), {.engine = EngineKind::Oracle}).run({input});
    Session session(builder.model(), {.isa = GetParam()});
    for (int run = 0; run < 2; ++run) EXPECT_TRUE(session.run({input}) == expected);
  }

  ModelBuilder builder;
  std::string x = builder.dequantize(builder.input("x", Int8, kShape), 0.0625F, Int8, -3);
};

TEST_P(EveryCode, AnActivationOfSeveralRegionsKeepsEachRounding) {
  const std::string gate = through_codes(builder.node("Sigmoid", {x}), 1.0F / 255, UInt8, 0);
  const std::string gated = through_codes(builder.node("Mul", {x, gate}), 0.031F, Int8, -110);
  builder.output(builder.quantize(gated, 0.7F, Int4, -5), Int4);
  builder.output(builder.quantize(builder.node("Add", {gated, x}), 0.125F, UInt8, 99), UInt8);
  builder.output(gate, Float32);
  expect_the_oracles_bits();
}

TEST_P(EveryCode, AChainFailsOnlyWhereItsInputHasNoMeaning) {
  const std::string root = through_codes(builder.node("Sqrt", {x}), 0.02F, UInt8, 0);
  builder.output(builder.quantize(builder.node("Mul", {root, x}), 0.1F, UInt8, 0), UInt8);
  expect_the_oracles_bits(codes(-3));
  EXPECT_THROW(Session(builder.model(), {.isa = GetParam()}).run({codes(-4)}), NoMeaning);
}

TEST_P(EveryCode, BatchNormalizationRoundsExactlyOnAndOffTies) {
  // With a variance of 3 and an epsilon of 1, the deviation is 2, and many codes land on ties.
  for (const double variance : {0.37, 3.0}) {
    const std::string normal =
        builder.node("BatchNormalization",
                     {x, channels({1, -0.7, 0, 31.3, 1e-9}), channels({0, 0.3, -2.1, 0.01, 1.7}),
                      channels({0, -1.1, 5, 0.2, 0}), channels({variance, 0.01, 7, 0.5, 2})},
                     {{"epsilon", 1.0F}});
    builder.output(builder.quantize(normal, 0.0625F, Int8, 7), Int8);
    builder.output(builder.quantize(builder.node("Relu", {normal}), 0.0625F, UInt8, 11), UInt8);
  }
  expect_the_oracles_bits();
}

INSTANTIATE_TEST_SUITE_P(EachIsa, EveryCode, testing::ValuesIn(available_isas()),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace exactq
