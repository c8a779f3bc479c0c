#include "oracle/float_error/bounds.hpp"

#include <random>

#include "oracle/testing/sketch.hpp"

namespace exactq::oracle {
namespace {

class FloatError : public Sketch {
 protected:
  FloatBounds bounds(ValueId id, int64_t steps = 0) {
    if (graph.values[id].real) id = stored(op::Round{}, {id}, graph.values[id].type);
    return possible_bounds(graph, {id}, inputs, {steps})[0][0];
  }

  ValueId input(double value) {
    const ValueId id = graph.add_value({.shape = {1}});
    inputs.resize(id + 1);
    inputs[id] = Tensor::of_reals(Float32, {1}, {value});
    return id;
  }

  ValueId dequantize(ValueId x, double scale) {
    return real(op::Dequantize{}, {x, scalar(scale), scalar(0, Int8)});
  }

  Tensors inputs;
};

TEST_F(FloatError, AdmitsAProductInAnyOrderButNotASmallLostTerm) {
  constexpr int64_t kDepth = 200;
  constexpr float kScale = 0.0137F;
  std::mt19937_64 random(1);
  Integers a;
  Integers b;
  std::vector<std::pair<float, float>> terms;
  for (int64_t k = 0; k < kDepth; ++k) {
    a.push_back(static_cast<int64_t>(random() % 255) - 127);
    b.push_back(static_cast<int64_t>(random() % 255) - 127);
    terms.emplace_back(static_cast<float>(a[k]) * kScale, static_cast<float>(b[k]) * kScale);
  }
  const FloatBounds sum = bounds(
      real(op::MatMul{}, {codes(a, kScale, Shape{1, kDepth}), codes(b, kScale, Shape{kDepth, 1})},
           Shape{1, 1}));
  for (int order = 0; order < 100; ++order) {
    std::ranges::shuffle(terms, random);
    float plain = 0;
    float fused = 0;
    for (const auto& [x, y] : terms) {
      plain += x * y;
      fused = std::fma(x, y, fused);
    }
    EXPECT_TRUE(sum.admits(plain) && sum.admits(fused));
    EXPECT_FALSE(sum.admits(plain + 40 * kScale * kScale));
  }
}

TEST_F(FloatError, AdmitsCancellation) {
  const ValueId large = floats({0x1p26});
  const FloatBounds y =
      bounds(binary(op::Binary::Sub, binary(op::Binary::Add, codes({1}), large), large));
  EXPECT_TRUE(y.admits(0) && y.admits(1));
}

TEST_F(FloatError, OpensAQuantizationOnlyAtATie) {
  const FloatBounds tie = bounds(quantize(codes({5}), 2));
  EXPECT_EQ((Reals{tie.low, tie.high}), (Reals{2, 3}));
  const FloatBounds clear = bounds(quantize(codes({5}), 4));
  EXPECT_EQ((Reals{clear.low, clear.high}), (Reals{1, 1}));
}

TEST_F(FloatError, CarriesStepsThroughAFusion) {
  const ValueId first = quantize(input(10));
  EXPECT_FALSE(bounds(first, 1).admits(11));
  const FloatBounds second = bounds(quantize(dequantize(first, 4)), 1);
  EXPECT_EQ((Reals{second.low, second.high}), (Reals{35, 45}));
}

TEST_F(FloatError, FollowsTheDeclaredType) {
  const auto product = [&](DataType type) {
    return bounds(node(op::Binary{op::Binary::Mul}, {codes({101}), floats({33})}, type, {}, true));
  };
  EXPECT_TRUE(product(Float16).admits(3332));
  EXPECT_FALSE(product(Float32).admits(3332));
}

TEST_F(FloatError, AdmitsTheWrapOfAnInt32CodeLessItsZeroPoint) {
  const auto less = [&](double zero_point) {
    return bounds(
        real(op::Dequantize{}, {scalar(INT32_MAX, Int32), scalar(1), scalar(zero_point, Int32)}));
  };
  EXPECT_TRUE(less(-1).admits(INT32_MIN));
  EXPECT_FALSE(less(0).admits(INT32_MIN));
}

TEST_F(FloatError, AdmitsAnythingAfterAnOverflow) {
  const ValueId huge = floats({0x1p127});
  EXPECT_TRUE(bounds(binary(op::Binary::Div, binary(op::Binary::Mul, codes({4}), huge), huge))
                  .admits(kInfinity));
}

}  // namespace
}  // namespace exactq::oracle
