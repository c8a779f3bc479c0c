// Each operator on values that can be worked out by hand.
#include "oracle/testing/sketch.hpp"

namespace exactq::oracle {
namespace {

using Formulas = Sketch;
using op::Binary;
using op::Unary;
constexpr int64_t kFill = op::Move::kFill;

TEST_F(Formulas, ParametersFollowTheAxisOrTheBlock) {
  const ValueId x = integers(UInt8, {1, 2, 3, 4, 5, 6}, Shape{2, 3});
  EXPECT_VALUES(real(op::Dequantize{{0}}, {x, floats({2, -1}), integers(UInt8, {1, 5})}), 0, 2, 4,
                1, 0, -1);
  const ValueId scales = floats({1, 2, 4, 8}, Shape{2, 2});
  const ValueId zero_points = integers(UInt8, {0, 1, 0, 0}, Shape{2, 2});
  const ValueId blocked = real(op::Dequantize{{1, 2}}, {x, scales, zero_points});
  EXPECT_VALUES(blocked, 1, 2, 4, 16, 20, 48);
  EXPECT_VALUES(stored(op::Quantize{{1, 2}}, {blocked, scales, zero_points}, UInt8), 1, 2, 3, 4, 5,
                6);
}

TEST_F(Formulas, QuantizeToNarrowFloats) {
  const ValueId x = floats({17, 19, 464, 465, -kInfinity});
  EXPECT_VALUES(quantize(x, 1, Float8E4M3FN), 16, 20, 448, 448, -448);
  const auto unsaturated = [&](DataType type, double scale) {
    return values(
        stored(op::Quantize{.saturate = false}, {x, scalar(scale), scalar(0, type)}, type));
  };
  EXPECT_EQ(unsaturated(Float8E4M3FN, 1)[2], 448);
  EXPECT_TRUE(std::isnan(unsaturated(Float8E4M3FN, 1)[3]));
  EXPECT_EQ(unsaturated(Float8E5M2, 0x1p-8), (Reals{4096, 5120, kInfinity, kInfinity, -kInfinity}));
  EXPECT_VALUES(quantize(floats({0.25, 0.75, 2.5, 5, -100, NAN}), 1, Float4E2M1), 0, 1, 2, 4, -6,
                6);
}

TEST_F(Formulas, DynamicParameters) {
  const auto parameter = [&](op::DynamicParameter::Kind kind, const Reals& x) {
    const DataType type = kind == op::DynamicParameter::Scale ? Float32 : UInt8;
    return stored(op::DynamicParameter{kind}, {floats(x)}, type, Shape{});
  };
  EXPECT_VALUES(parameter(op::DynamicParameter::Scale, {-5, 505}), 2);
  EXPECT_VALUES(parameter(op::DynamicParameter::ZeroPoint, {-5, 505}), 2);
  EXPECT_VALUES(parameter(op::DynamicParameter::Scale, {0, 0}), 1);
  EXPECT_VALUES(parameter(op::DynamicParameter::ZeroPoint, {0, 0}), 0);
}

TEST_F(Formulas, AffineKeepsThirdsExact) {
  const op::Affine affine{{{{2}, {Rational(1, 3), Rational(2, 3)}}}, Array(Rational(1, 6))};
  EXPECT_VALUES(quantize(real(affine, {integers(Int32, {1, 2, 4, 5}, Shape{2, 2})})), 0, 2, 2, 4);
}

TEST_F(Formulas, Casts) {
  const auto cast = [&](ValueId x, DataType type) { return stored(op::Cast{}, {x}, type); };
  EXPECT_VALUES(cast(floats({2.75, -2.75, 200, kInfinity, -kInfinity}), Int8), 2, -2, -56, 127,
                -128);
  EXPECT_VALUES(cast(integers(Int8, {9, -9}), Int4), -7, 7);
  EXPECT_VALUES(cast(floats({0.25, -0.0, NAN}), Bool), 1, 0, 1);
  EXPECT_VALUES(cast(floats({2049, 2051, 65520, 0x1p-25}), Float16), 2048, 2052, kInfinity, 0);
  EXPECT_VALUES(cast(floats({257, 259}), BFloat16), 256, 260);
  EXPECT_VALUES(cast(floats({0x1p-127, 8}, {}, Float8E8M0), Float32), 0x1p-127, 8);
  // By way of a double, this would be a tie.
  EXPECT_VALUES(cast(integers(Int64, {(1L << 60) + (1L << 36) + 1}), Float32), 0x1p60 + 0x1p37);
}

TEST_F(Formulas, IntegersWrapAndTruncate) {
  const auto result = [&](Binary::Kind kind, DataType type, const Integers& a, const Integers& b) {
    return tensor(stored(Binary{kind}, {integers(type, a), integers(type, b)}, type)).integers();
  };
  EXPECT_EQ(result(Binary::Add, Int8, {127}, {1}), Integers{-128});
  EXPECT_EQ(result(Binary::Sub, UInt16, {0}, {1}), Integers{65535});
  EXPECT_EQ(result(Binary::Mul, Int64, {INT64_MAX}, {3}), Integers{INT64_MAX - 2});
  EXPECT_EQ(result(Binary::Div, Int32, {7, -7, 6}, {2, 2, -3}), (Integers{3, -3, -2}));
  EXPECT_EQ(result(Binary::Div, UInt64, {-1}, {2}), Integers{INT64_MAX});
  EXPECT_EQ(result(Binary::Max, UInt64, {-1}, {-2}), Integers{-1});
  EXPECT_EQ(result(Binary::Pow, Int64, {-3, 2, -1, 2}, {3, INT64_MAX, INT64_MAX, -1}),
            (Integers{-27, 0, -1, 0}));
  EXPECT_VALUES(stored(op::Round{}, {codes({1 << 30}, 6)}, Int32), -0x1p31);
}

TEST_F(Formulas, RationalUnaryFunctions) {
  const ValueId x = codes({-8, -3, 0, 3, 5}, 0.5);
  EXPECT_VALUES(unary(Unary::Neg, x), 4, 1.5, 0, -1.5, -2.5);
  EXPECT_VALUES(unary(Unary::Abs, x), 4, 1.5, 0, 1.5, 2.5);
  EXPECT_VALUES(unary(Unary::Relu, x), 0, 0, 0, 1.5, 2.5);
  EXPECT_VALUES(real(Unary{Unary::LeakyRelu, -2}, {x}), 8, 3, 0, 1.5, 2.5);
  EXPECT_VALUES(real(Unary{Unary::HardSigmoid, 0.25, 0.5}, {x}), 0, 0.125, 0.5, 0.875, 1);
  EXPECT_VALUES(unary(Unary::HardSwish, x), 0, -0.375, 0, 1.125, 55.0F / 24);
  EXPECT_VALUES(unary(Unary::Reciprocal, x), -0.25, -2.0F / 3, kInfinity, 2.0F / 3, 0.4F);
  EXPECT_VALUES(unary(Unary::Floor, x), -4, -2, 0, 1, 2);
  EXPECT_VALUES(unary(Unary::Ceil, x), -4, -1, 0, 2, 3);
  EXPECT_VALUES(unary(Unary::RoundEven, x), -4, -2, 0, 2, 2);
  EXPECT_VALUES(stored(Unary{Unary::Not}, {integers(Bool, {0, 1})}, Bool), 1, 0);
}

TEST_F(Formulas, BinaryFunctions) {
  const ValueId a = codes({-4, 2, 6});
  const ValueId b = scalar(2);
  EXPECT_VALUES(binary(Binary::Add, a, b), -2, 4, 8);
  EXPECT_VALUES(binary(Binary::Sub, a, b), -6, 0, 4);
  EXPECT_VALUES(binary(Binary::Mul, a, b), -8, 4, 12);
  EXPECT_VALUES(binary(Binary::Div, a, b), -2, 1, 3);
  EXPECT_VALUES(binary(Binary::Pow, a, b), 16, 4, 36);
  EXPECT_VALUES(binary(Binary::Min, a, b), -4, 2, 2);
  EXPECT_VALUES(binary(Binary::Max, a, b), 2, 2, 6);
  EXPECT_VALUES(binary(Binary::PRelu, a, b), -8, 2, 6);
  EXPECT_VALUES(stored(Binary{Binary::Equal}, {a, b}, Bool), 0, 1, 0);
  EXPECT_VALUES(stored(Binary{Binary::Less}, {a, b}, Bool), 1, 0, 0);
  EXPECT_VALUES(stored(Binary{Binary::LessOrEqual}, {a, b}, Bool), 1, 1, 0);
  EXPECT_VALUES(stored(Binary{Binary::Greater}, {a, b}, Bool), 0, 0, 1);
  EXPECT_VALUES(stored(Binary{Binary::GreaterOrEqual}, {a, b}, Bool), 0, 1, 1);
  const Ids bits{integers(Bool, {0, 1}, Shape{2, 1}), integers(Bool, {0, 1})};
  EXPECT_VALUES(stored(Binary{Binary::And}, bits, Bool, Shape{2, 2}), 0, 0, 0, 1);
  EXPECT_VALUES(stored(Binary{Binary::Or}, bits, Bool, Shape{2, 2}), 0, 1, 1, 1);
  EXPECT_VALUES(stored(Binary{Binary::Xor}, bits, Bool, Shape{2, 2}), 0, 1, 1, 0);
}

TEST_F(Formulas, SumClipAndWhere) {
  EXPECT_VALUES(stored(op::Sum{}, {floats({0x1p100}), floats({1}), floats({-0x1p100})}, Float32),
                1);
  const ValueId x = codes({-4, 2, 6});
  EXPECT_VALUES(real(op::Clip{}, {x, scalar(-kInfinity), scalar(3)}), -4, 2, 3);
  EXPECT_VALUES(real(op::Clip{}, {x, scalar(5), scalar(3)}), 3, 3, 3);
  EXPECT_VALUES(real(op::Where{}, {integers(Bool, {1, 0, 1}), x, scalar(9)}), -4, 9, 6);
}

TEST_F(Formulas, MovementOfStoredAndRealTensors) {
  for (const bool is_real : {false, true}) {
    const ValueId x =
        is_real ? codes({1, 2, 3, 4}, 1, Shape{2, 2}) : floats({1, 2, 3, 4}, Shape{2, 2});
    const auto moved = [&](const Operator& op, const Ids& inputs, const Shape& shape) {
      return node(op, inputs, Float32, shape, is_real);
    };
    const op::Move padded_transpose{{{0, 1}, {0, 2, kFill}}};
    EXPECT_VALUES(moved(op::Reshape{}, {x}, {4}), 1, 2, 3, 4);
    EXPECT_VALUES(moved(padded_transpose, {x}, {2, 3}), 1, 3, 0, 2, 4, 0);
    EXPECT_VALUES(moved(padded_transpose, {x, scalar(7)}, {2, 3}), 1, 3, 7, 2, 4, 7);
    EXPECT_VALUES(
        moved(op::Concat{1}, {floats({}, Shape{2, 0}), x, floats({8, 9}, Shape{2, 1})}, {2, 3}), 1,
        2, 8, 3, 4, 9);
    EXPECT_VALUES(moved(op::Gather{1}, {x, integers(Int64, {-1, 0, 1})}, {2, 3}), 2, 1, 2, 4, 3, 4);
  }
}

TEST_F(Formulas, Resample) {
  const op::Resample::Axis columns{1, {{{0, Rational(1, 3)}, {1, Rational(2, 3)}}, {}}};
  EXPECT_VALUES(real(op::Resample{{columns}}, {codes({3, 6, 0, 9}, 1, Shape{2, 2}), scalar(-1)}), 5,
                -1, 6, -1);
}

TEST_F(Formulas, Convolutions) {
  const ValueId x = codes({1, 2, 3, 4, 5, 6}, 1, Shape{1, 2, 3});
  const ValueId w = codes({1, 10, 2, -1}, 1, Shape{2, 1, 2});
  const op::Window dilated{{.size = 2, .dilation = 2, .pad_begin = 1}};
  EXPECT_VALUES(real(op::Conv{dilated, 2}, {x, w, floats({0.5, 0})}, Shape{1, 2, 2}), 20.5, 31.5,
                -5, 2);
  const op::Window strided{{.size = 2, .stride = 2, .pad_begin = 1}};
  EXPECT_VALUES(real(op::Conv{strided, 1, true}, {x, w}, Shape{1, 1, 5}), 6, 12, 15, 15, 24);
}

TEST_F(Formulas, MatrixProducts) {
  const ValueId a = codes({1, 2, 3, 4}, 1, Shape{2, 2});
  const ValueId batches = codes({1, 1, 2, -1}, 0.5, Shape{2, 2, 1});
  EXPECT_VALUES(real(op::MatMul{}, {a, batches}, Shape{2, 2, 1}), 1.5, 3.5, 0, 1);
  EXPECT_VALUES(real(op::Gemm{2, -1, true, false}, {a, a, floats({1, 2})}), 19, 26, 27, 38);
  EXPECT_VALUES(real(op::Gemm{1, 1, false, true}, {a, a}), 5, 11, 11, 25);
  const Ids empty{codes({}, 1, Shape{1, 0}), codes({}, 1, Shape{0, 2})};
  EXPECT_VALUES(real(op::MatMul{}, empty, Shape{1, 2}), 0, 0);
}

TEST_F(Formulas, LongSumsOfExtremeCodesDoNotWrap) {
  for (const int64_t depth : {1 << 15, 34'000}) {
    const auto extreme = [&](const Shape& shape) {
      return real(op::Dequantize{},
                  {integers(Int8, Integers(depth, -128), shape), scalar(1), scalar(127, Int8)});
    };
    const ValueId sum = real(op::MatMul{}, {extreme({1, depth}), extreme({depth, 1})}, Shape{1, 1});
    EXPECT_VALUES(stored(op::Round{}, {sum}, Int64), 255.0 * 255 * static_cast<double>(depth));
  }
}

TEST_F(Formulas, Pools) {
  using op::Pool;
  // The last window reaches one tap past the pads, as with ceil_mode.
  const op::Window window{{.size = 3, .stride = 2, .pad_begin = 1}};
  const ValueId x = codes({-3, -6, 9, 3}, 1, Shape{1, 1, 4});
  const ValueId longer = codes({-3, -6, 9, 3, 5}, 1, Shape{1, 1, 5});
  EXPECT_VALUES(real(Pool{Pool::Max, window}, {x}, Shape{1, 1, 2}), -3, 9);
  EXPECT_VALUES(real(Pool{Pool::Sum, window}, {x}, Shape{1, 1, 2}), -9, 6);
  EXPECT_VALUES(real(Pool{Pool::Average, window}, {longer}, Shape{1, 1, 3}), -4.5, 2, 4);
  EXPECT_VALUES(real(Pool{Pool::AverageWithPads, window}, {longer}, Shape{1, 1, 3}), -3, 2, 4);
  const ValueId planes = codes({0, 5, 5, 1, 0, 0, 7, 7}, 1, Shape{1, 2, 2, 2});
  EXPECT_VALUES(stored(Pool{Pool::MaxIndex, {{2}, {2}}}, {planes}, Int64, Shape{1, 2, 1, 1}), 1, 6);
  EXPECT_VALUES(
      stored(Pool{Pool::MaxIndexColumnMajor, {{2}, {2}}}, {planes}, Int64, Shape{1, 2, 1, 1}), 2,
      5);
}

TEST_F(Formulas, Reductions) {
  using op::Reduce;
  const ValueId x = codes({1, 2, 3, 4, 5, 6, 7, 8}, 1, Shape{2, 2, 2});
  EXPECT_VALUES(real(Reduce{Reduce::Sum, {0, 2}}, {x}, Shape{1, 2, 1}), 14, 22);
  EXPECT_VALUES(real(Reduce{Reduce::Mean, {0, 2}}, {x}, Shape{1, 2, 1}), 3.5, 5.5);
  EXPECT_VALUES(real(Reduce{Reduce::Max, {1}}, {x}, Shape{2, 1, 2}), 3, 4, 7, 8);
  EXPECT_VALUES(real(Reduce{Reduce::Min, {0}}, {x}, Shape{1, 2, 2}), 1, 2, 3, 4);
  EXPECT_VALUES(stored(Reduce{Reduce::Max, {0}}, {integers(Int8, {})}, Int8, Shape{1}), -128);
}

TEST_F(Formulas, TopK) {
  using op::TopK;
  const ValueId x = codes({2, 7, 1, 7});
  EXPECT_VALUES(real(TopK{TopK::Values, 0, 3}, {x}, Shape{3}), 7, 7, 2);
  EXPECT_VALUES(stored(TopK{TopK::Indices, 0, 3}, {x}, Int64, Shape{3}), 1, 3, 0);
  EXPECT_VALUES(stored(TopK{TopK::Indices, 0, 2, false}, {x}, Int64, Shape{2}), 2, 0);
  EXPECT_VALUES(stored(TopK{TopK::Indices, 0, 1, true, true}, {x}, Int64, Shape{1}), 3);
  EXPECT_VALUES(stored(TopK{TopK::Indices, 0}, {floats({kInfinity, NAN, 1})}, Int64, Shape{1}), 1);
}

TEST_F(Formulas, SoftmaxAndNormalizations) {
  const ValueId x = codes({1, 5, 1, 5}, 1, Shape{2, 2});
  EXPECT_VALUES(real(op::Softmax{0, 1}, {x}), 0.5, 0.5, 0.5, 0.5);
  // The variance is 4, so the divisor is 4.
  EXPECT_VALUES(real(op::Normalize{{1}, 12}, {x, floats({2, 6}), scalar(1)}), 0, 4, 0, 4);
  EXPECT_VALUES(real(op::BatchNormalize{1}, {x, scalar(6), scalar(1), scalar(2), floats({3, 8})}),
                -2, 7, -2, 7);
}

}  // namespace
}  // namespace exactq::oracle
