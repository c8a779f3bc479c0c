#include "rewriter/rewriter.hpp"

#include <gtest/gtest.h>

#include "driver/program.hpp"
#include "graph/builder.hpp"
#include "rewriter/lowering/field_movement.hpp"

namespace exactq::rewriter {
namespace {

using enum DataType;

Lowered lowered(const ModelBuilder& builder, Goal goal = Goal::Speed) {
  std::vector<InputFacts> facts;
  for (const Port& port : builder.model().inputs) {
    Shape& shape = facts.emplace_back().shape;
    for (const Dimension& size : *port.shape) shape.push_back(std::get<int64_t>(size));
  }
  const Program program(builder.model(), facts);
  Lowered result = lower_region(program.graph(), program.regions().back(), {}, goal);
  if (result.plan) {
    const prover::Proof proof =
        prove_region(program.graph(), program.regions().back(), {}, result.plan);
    EXPECT_EQ(proof.verdict, prover::Proof::Proved) << proof.reason;
  }
  return result;
}

template <class Action>
int64_t count(const Lowered& lowering) {
  return std::ranges::count_if(lowering.plan->steps, [](const plan::Step& step) {
    return std::holds_alternative<Action>(step.action);
  });
}

const plan::Requantize::Channel& last_channel(const Lowered& lowering) {
  return std::get<plan::Requantize>(lowering.plan->steps.back().action).channels.values.back();
}

// A product of scale 1/8 with two columns.
std::string product(ModelBuilder& builder, const std::string& bias = "") {
  const std::string x = builder.dequantize(builder.input("x", UInt8, {1, 2}), 0.5, UInt8, 7);
  const std::string w = builder.dequantize(
      builder.constant(Tensor::of_integers(Int8, {2, 2}, {1, 2, 3, 4})), 0.25, Int8);
  return builder.node("Gemm", {x, w, bias});
}

Rational offset_with_bias(const std::function<std::string(ModelBuilder&)>& make_bias) {
  ModelBuilder builder;
  builder.output(builder.quantize(product(builder, make_bias(builder)), 2, Int8), Int8);
  const Lowered result = lowered(builder);
  EXPECT_EQ(last_channel(result).scales, std::vector{Rational(1, 16)});
  return last_channel(result).offset;
}

TEST(BiasFolding, AnInt32BiasKeepsItsOwnScale) {
  EXPECT_EQ(offset_with_bias([](ModelBuilder& builder) {
              return builder.dequantize(builder.constant(Tensor::of_integers(Int32, {2}, {0, 5})),
                                        0.75, Int32);
            }),
            Rational(15, 8));
}

TEST(BiasFolding, AnInt8BiasLosesItsZeroPoint) {
  EXPECT_EQ(offset_with_bias([](ModelBuilder& builder) {
              return builder.dequantize(builder.constant(Tensor::of_integers(Int8, {2}, {0, 5})),
                                        0x1p-6, Int8, 12);
            }),
            Rational(-7, 128));
}

TEST(BiasFolding, AFloatBiasIsWhatItsQuantizationLeaves) {
  EXPECT_EQ(offset_with_bias([](ModelBuilder& builder) {
              const std::string bias = builder.constant(Tensor::of_reals(Float32, {2}, {0, 1000}));
              return builder.dequantize(builder.quantize(bias, 0.5, Int8), 0.5, Int8);
            }),
            Rational(127, 4));
}

TEST(BiasFolding, AFloatBiasMayExceedInt32) {
  EXPECT_EQ(offset_with_bias([](ModelBuilder& builder) {
              return builder.constant(Tensor::of_reals(Float32, {2}, {0, 0x1p40}));
            }),
            int64_t{1} << 39);
}

TEST(Requantization, AReluBecomesAClampAtTheZeroPoint) {
  ModelBuilder builder;
  builder.output(builder.quantize(builder.node("Relu", {product(builder)}), 2, Int8, 18), Int8);
  EXPECT_EQ(last_channel(lowered(builder)).clamp, (Range{18, 127}));
}

TEST(Requantization, UnderANegativeScaleAReluClampsFromAbove) {
  ModelBuilder builder;
  builder.output(builder.quantize(builder.node("Relu", {product(builder)}), -2, Int8, 18), Int8);
  EXPECT_EQ(last_channel(lowered(builder)).clamp, (Range{-128, 18}));
}

TEST(Requantization, AQWithItsInputsParametersDoesNotRound) {
  ModelBuilder builder;
  const std::string x = builder.dequantize(builder.input("x", UInt8, {1, 1, 4}), 0.3F, UInt8, 9);
  const std::string pooled =
      builder.node("MaxPool", {x}, {{"kernel_shape", std::vector<int64_t>{2}}});
  builder.output(builder.quantize(pooled, 0.3F, UInt8, 9), UInt8);
  EXPECT_EQ(count<plan::Requantize>(lowered(builder)), 0);
}

TEST(LeakyRelu, IsATableOnCodes) {
  ModelBuilder builder;
  const std::string x = builder.dequantize(builder.input("x", UInt8, {4}), 0.125, UInt8, 60);
  builder.output(
      builder.quantize(builder.node("LeakyRelu", {x}, {{"alpha", 0.9F}}), 0.6F, UInt8, 17), UInt8);
  const Lowered result = lowered(builder);
  const Tensor& entries = std::get<plan::Table>(result.plan->steps.back().action).entries;
  for (const auto& [code, expected] : {std::pair{255, 58}, {133, 32}, {0, 6}, {9, 7}})
    EXPECT_EQ(entries.integer_at(code), expected);
}

TEST(LeakyRelu, StaysInIntegersOnAnAccumulatorForAnyAlpha) {
  for (const float alpha : {0.0F, 0.1F, 3.7F, -0.4F}) {
    ModelBuilder builder;
    builder.output(
        builder.quantize(builder.node("LeakyRelu", {product(builder)}, {{"alpha", alpha}}), 2, Int8,
                         5),
        Int8);
    EXPECT_EQ(count<plan::Requantize>(lowered(builder)), 3) << alpha;
  }
}

TEST(Goal, IntegersOnlyAvoidsEnclosuresOrRefuses) {
  ModelBuilder bent;
  bent.output(bent.quantize(bent.node("HardSwish", {product(bent)}), 2, Int8), Int8);
  EXPECT_EQ(count<plan::Decide>(lowered(bent)), 1);
  EXPECT_EQ(count<plan::Decide>(lowered(bent, Goal::IntegersOnly)), 0);

  ModelBuilder soft;
  soft.output(soft.quantize(soft.node("Softmax", {product(soft)}), 0.01F, Int8), Int8);
  EXPECT_NE(lowered(soft, Goal::IntegersOnly).refusal.find("Softmax"), std::string::npos);
}

TEST(Refusal, NamesTheNodeAndTheCause) {
  ModelBuilder builder;
  const std::string codes = builder.input("x", Float8E4M3FN, {2});
  builder.output(
      builder.quantize(builder.node("DequantizeLinear", {codes, builder.scalar(2)}), 1, Int8),
      Int8);
  const std::string refusal = lowered(builder).refusal;
  EXPECT_NE(refusal.find("DequantizeLinear"), std::string::npos);
  EXPECT_NE(refusal.find("float8e4m3fn"), std::string::npos);
}

TEST(Refusal, AnEmptyResultHidesNoError) {
  ModelBuilder builder;
  const std::string logs =
      builder.node("Log", {builder.dequantize(builder.input("x", Int8, {2}), 1, Int8)});
  builder.output(builder.node("Slice", {logs, builder.integers({0}), builder.integers({0})}),
                 Float32);
  EXPECT_NE(lowered(builder).refusal.find("no meaning"), std::string::npos);
}

TEST(FieldMovement, AnAxisFollowsAReshape) {
  const Field by_channel(Array<Rational>({3, 1}, {1, 2, 3}));
  EXPECT_EQ(reshaped(by_channel, {2, 3, 2}, {2, 6}).copy(),
            Array<Rational>({1, 6}, {1, 1, 2, 2, 3, 3}));
  EXPECT_EQ(reshaped(by_channel, {2, 3, 4}, {6, 2, 2}).copy(),
            Array<Rational>({6, 1, 1}, {1, 2, 3, 1, 2, 3}));
  EXPECT_EQ(reshaped(by_channel, {2, 3, 2}, {3, 4}).copy(),
            Array<Rational>({3, 4}, {1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 3}));
}

TEST(FieldMovement, AnAxisFollowsASelection) {
  const op::Move reversed_pair = move_along({3, 5}, 0, {2, 0});
  EXPECT_EQ(moved(Array<Rational>({3, 1}, {1, 2, 3}), reversed_pair, {3, 5}, {2, 5}).copy(),
            Array<Rational>({2, 1}, {3, 1}));
}

}  // namespace
}  // namespace exactq::rewriter
