#include "prover/arithmetic/compute.hpp"

#include <gemmlowp/fixedpoint/fixedpoint.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>

#include "driver/program.hpp"
#include "graph/builder.hpp"

namespace exactq::prover {
namespace {

using Codes = std::vector<int64_t>;
using enum DataType;

// The output of a model of one region; nothing if it is not known.
template <class Way>
Codes computed(const ModelBuilder& builder, const Tensor& input, const Way& way) {
  const Program program(builder.model(), std::vector{input});
  const Tensor output = compute(program.graph(), program.regions().back(),
                                initial_tensors(program.graph(), {input}), way)
                            .output;
  return output ? output.integers() : Codes();
}

Codes requantized(const std::string& arithmetic, const Tensor& accumulators, float input_scale,
                  float output_scale, DataType type) {
  ModelBuilder builder;
  const std::string x =
      builder.dequantize(builder.input("x", Int32, accumulators.shape()), input_scale, Int32);
  builder.output(builder.quantize(x, output_scale, type), type);
  return computed(builder, accumulators, load_arithmetic(arithmetic));
}

std::string constant(ModelBuilder& builder, DataType type, const Shape& shape, const Codes& codes,
                     float scale, int64_t zero_point = 0) {
  return builder.dequantize(builder.constant(Tensor::of_integers(type, shape, codes)), scale, type,
                            zero_point);
}

// data [1, depth] times weights [depth, 1].
Codes dot_product(const std::string& arithmetic, DataType type, const Codes& data,
                  const Codes& weights, float multiplier) {
  ModelBuilder builder;
  const int64_t depth = std::ssize(data);
  const std::string x = builder.dequantize(builder.input("x", type, {1, depth}), multiplier, type);
  const std::string sum =
      builder.node("MatMul", {x, constant(builder, Int8, {depth, 1}, weights, 1)});
  builder.output(builder.quantize(sum, 1, Int16), Int16);
  return computed(builder, Tensor::of_integers(type, {1, depth}, data),
                  load_arithmetic(arithmetic));
}

TEST(Arithmetics, DifferOnTheVectorsThatTellThemApart) {
  const std::vector<std::pair<int64_t, float>> vectors{{1, 0.25}, {2, 0.25}, {-2, 0.25}, {-3, 0.5}};
  const Codes twice{1, 1, -1, -1};
  const Codes upward{0, 1, 0, -1};
  const Codes away{0, 1, -1, -2};
  const Codes even{0, 0, 0, -2};
  const std::map<std::string, Codes> expected{
      {"exact", even},        {"tflite-single", upward}, {"tflite-double", twice},
      {"tvm-upward", upward}, {"tvm-tonearest", away},   {"mlas", even},
      {"xnnpack-fp32", even}, {"xnnpack-rndnu", upward}, {"tosa-single", upward},
      {"tosa-double", twice}, {"cmsis-nn", twice},       {"avx2-u8s8", even}};
  ASSERT_EQ(expected.size(), named_arithmetics().size());
  for (const auto& [name, codes] : expected) {
    for (size_t i = 0; i < vectors.size(); ++i) {
      const auto [accumulator, multiplier] = vectors[i];
      EXPECT_EQ(dot_product(name, Int8, {accumulator}, {1}, multiplier), Codes{codes[i]})
          << name << i;
      EXPECT_EQ(
          requantized(name, Tensor::of_integers(Int32, {1}, {accumulator}), multiplier, 1, Int8),
          Codes{codes[i]})
          << name << i;
    }
  }
}

// TFLite's QuantizeMultiplier and MultiplyByQuantizedMultiplier, on gemmlowp's two primitives.
int32_t by_gemmlowp(int32_t accumulator, double multiplier) {
  int exponent = 0;
  int64_t significand = std::llround(std::frexp(multiplier, &exponent) * 0x1p31);
  if (significand == int64_t{1} << 31) {
    significand /= 2;
    ++exponent;
  }
  const int32_t high = gemmlowp::SaturatingRoundingDoublingHighMul(
      accumulator * (1 << std::max(exponent, 0)), static_cast<int32_t>(significand));
  return gemmlowp::RoundingDivideByPOT(high, std::max(-exponent, 0));
}

TEST(Arithmetics, TfliteDoubleEqualsGemmlowpOnAMillionValues) {
  constexpr int64_t kValues = 4000;
  std::mt19937_64 random;
  std::uniform_real_distribution<double> power(-24, 3);
  for (int round = 0; round < 250; ++round) {
    // Powers of two make ties common.
    const bool has_ties = round % 4 == 0;
    const auto input_scale =
        static_cast<float>(std::exp2(has_ties ? std::floor(power(random)) : power(random)));
    const float output_scale = has_ties ? 1 : 0.7F;
    const double multiplier = double{input_scale} / output_scale;
    const auto reach = static_cast<int64_t>(std::min(33000 / multiplier, 0x1p31 - 1));
    std::uniform_int_distribution<int64_t> accumulator(-reach, reach);
    Codes accumulators(kValues);
    Codes expected;
    for (int64_t& value : accumulators) {
      value = accumulator(random);
      expected.push_back(
          std::clamp(by_gemmlowp(static_cast<int32_t>(value), multiplier), -32768, 32767));
    }
    const Tensor input = Tensor::of_integers(Int32, {kValues}, accumulators);
    ASSERT_EQ(requantized("tflite-double", input, input_scale, output_scale, Int16), expected)
        << multiplier;
  }
}

TEST(Arithmetics, PairSumsSaturateOnAvx2Alone) {
  // Four terms of 255 * 127 give 2 * 32767 in place of 129540.
  EXPECT_EQ(dot_product("avx2-u8s8", UInt8, Codes(4, 255), Codes(4, 127), 0.25), Codes{16384});
  EXPECT_EQ(dot_product("mlas", UInt8, Codes(4, 255), Codes(4, 127), 0.25), Codes{32385});
  EXPECT_EQ(dot_product("avx2-u8s8", UInt8, Codes(4, 255), {127, 0, 0, 127}, 0.5), Codes{32385});
}

TEST(Arithmetics, TfliteHasAShortMultiplierForWideCodes) {
  // 0.7 becomes 22938 / 2^15, and 30005 * 0.7 = 21003.4996 becomes 21003.87.
  EXPECT_EQ(dot_product("tflite-single", Int16, {30005}, {1}, 0.7F), Codes{21004});
  EXPECT_EQ(dot_product("tvm-upward", Int16, {30005}, {1}, 0.7F), Codes{21003});
  EXPECT_EQ(dot_product("mlas", Int16, {30005}, {1}, 0.7F), Codes());
}

// One input with zero point 2, padded on the left; two filters of two taps, on the scales 1 and 2.
Codes convolved(Mistake mistake, const std::function<std::string(ModelBuilder&)>& bias) {
  ModelBuilder builder;
  const std::string x = builder.dequantize(builder.input("x", UInt8, {1, 1, 1}), 1, UInt8, 2);
  const std::string weights =
      builder.node("DequantizeLinear",
                   {builder.constant(Tensor::of_integers(Int8, {2, 1, 2}, {2, 4, 2, 0})),
                    builder.constant(Tensor::of_reals(Float32, {2}, {1, 2})),
                    builder.constant(Tensor::of_integers(Int8, {2}, {1, 1}))},
                   {{"axis", 0}});
  const std::string sum =
      builder.node("Conv", {x, weights, bias(builder)}, {{"pads", Codes{1, 0}}});
  builder.output(builder.quantize(builder.node("Relu", {sum}), 1, Int8), Int8);
  return computed(builder, Tensor::of_integers(UInt8, {1, 1, 1}, {12}), mistake);
}

TEST(Mistakes, OfProductsGiveWhatTheFaultWould) {
  // The sums are 30 and -10, the bias is 8 and 32, and the right codes are 38 and 12.
  const auto bias = [](ModelBuilder& builder) {
    return constant(builder, Int32, {2}, {3, 9}, 4, 1);
  };
  EXPECT_EQ(convolved(Mistake::BiasRoundedToInt32, bias), (Codes{38, 12}));
  EXPECT_EQ(convolved(Mistake::BiasPassedThrough, bias), (Codes{33, 0}));
  EXPECT_EQ(convolved(Mistake::BiasZeroPointIgnored, bias), (Codes{42, 16}));
  EXPECT_EQ(convolved(Mistake::BiasDropped, bias), (Codes{30, 0}));
  EXPECT_EQ(convolved(Mistake::FirstChannelScale, bias), (Codes{38, 6}));
  EXPECT_EQ(convolved(Mistake::WeightZeroPointIgnored, bias), (Codes{48, 32}));
  EXPECT_EQ(convolved(Mistake::PaddedWithCodeZero, bias), (Codes{36, 8}));
  EXPECT_EQ(convolved(Mistake::BiasQuantizationIgnored, bias), Codes());
}

TEST(Mistakes, OfABiasWithItsOwnQuantization) {
  // On the scale 1/8, int8 holds 50 as 15.875.
  const auto bias = [](ModelBuilder& builder) {
    const std::string floats = builder.constant(Tensor::of_reals(Float32, {2}, {50, 1}));
    return builder.dequantize(builder.quantize(floats, 0.125, Int8), 0.125, Int8);
  };
  EXPECT_EQ(convolved(Mistake::BiasQuantizationIgnored, bias), (Codes{80, 0}));
  EXPECT_EQ(convolved(Mistake::ActivationDropped, bias), (Codes{46, -19}));
}

TEST(Mistakes, OfRoundingDecideTiesOtherwise) {
  // -1.5, -0.5, 0.5, 1.5 and 1.75, with the zero point 1.
  const Tensor codes = Tensor::of_integers(Int8, {5}, {-6, -2, 2, 6, 7});
  const Tensor floats = Tensor::of_reals(Float32, {5}, {-1.5, -0.5, 0.5, 1.5, 1.75});
  for (const Tensor& input : {codes, floats}) {
    ModelBuilder builder;
    const std::string x = builder.input("x", input.type(), {5});
    builder.output(
        builder.quantize(input.type() == Int8 ? builder.dequantize(x, 0.25, Int8) : x, 1, Int8, 1),
        Int8);
    EXPECT_EQ(computed(builder, input, Mistake::TiesAwayFromZero), (Codes{-1, 0, 2, 3, 3}));
    EXPECT_EQ(computed(builder, input, Mistake::TiesUpward), (Codes{0, 1, 2, 3, 3}));
    EXPECT_EQ(computed(builder, input, Mistake::ZeroPointBeforeRounding), (Codes{0, 0, 2, 2, 3}));
    EXPECT_EQ(computed(builder, input, Mistake::RoundedDown), (Codes{-1, 0, 1, 2, 2}));
    EXPECT_EQ(computed(builder, input, Mistake::Truncated), (Codes{0, 1, 1, 2, 2}));
  }
}

}  // namespace
}  // namespace exactq::prover
