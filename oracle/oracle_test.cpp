// The rules of docs/meaning.md, and the limits of work.
#include "oracle/testing/sketch.hpp"

namespace exactq::oracle {
namespace {

using Meaning = Sketch;
using op::Binary;
using op::Unary;

TEST_F(Meaning, QuantizeRoundsTiesToEvenThenAddsTheZeroPointThenSaturates) {
  EXPECT_VALUES(quantize(codes({1, 3, -1, -3, 1000}, 0.5), 1, UInt8, 1), 1, 3, 1, 0, 255);
  EXPECT_VALUES(quantize(codes({1, 3, 100}), -2, Int4, 1), 1, -1, -8);
  EXPECT_VALUES(quantize(floats({kInfinity, -kInfinity})), 127, -128);
}

TEST_F(Meaning, OnlyAStoredQuotientIsRoundedFirst) {
  // 0.75 / 0.1f is 7.49999988..., whose nearest float32 is 7.5.
  EXPECT_VALUES(quantize(codes({3}, 0.25), 0.1F), 7);
  EXPECT_VALUES(quantize(floats({0.75}), 0.1F), 8);
  const Ids inputs{floats({2049.25}), scalar(1), scalar(0, Int16)};
  EXPECT_VALUES(stored(op::Quantize{.precision = Float16}, inputs, Int16), 2050);
}

TEST_F(Meaning, RealValuesAreNeverRounded) {
  const ValueId huge = scalar(0x1p100);
  EXPECT_VALUES(binary(Binary::Sub, binary(Binary::Add, codes({3}), huge), huge), 3);
  const ValueId third = binary(Binary::Div, codes({1}), scalar(3));
  EXPECT_VALUES(stored(Binary{Binary::Less}, {third, scalar(1.0F / 3)}, Bool), 1);
  EXPECT_VALUES(stored(op::Round{}, {third}, Float64), 1.0 / 3);
}

TEST_F(Meaning, StoredFloatsFollowIeee) {
  const Reals numbers{0.0, -0.0, 1, -3, 0.1F, 0x1p-149, -0x1.fp127, kInfinity, -kInfinity, NAN};
  const int64_t count = std::ssize(numbers);
  const Ids inputs{floats(numbers, Shape{count, 1}), floats(numbers)};
  const auto check = [&](Binary::Kind kind, auto operation) {
    const Reals results = values(stored(Binary{kind}, inputs, Float32, Shape{count, count}));
    for (int64_t i = 0; i < count * count; ++i) {
      const double wanted =
          operation(static_cast<float>(numbers[i / count]), static_cast<float>(numbers[i % count]));
      EXPECT_TRUE(std::isnan(wanted)
                      ? std::isnan(results[i])
                      : wanted == results[i] && std::signbit(wanted) == std::signbit(results[i]))
          << int{kind} << ": " << numbers[i / count] << ", " << numbers[i % count];
    }
  };
  check(Binary::Add, std::plus<>());
  check(Binary::Sub, std::minus<>());
  check(Binary::Mul, std::multiplies<>());
  check(Binary::Div, std::divides<>());
  check(Binary::Pow, [](double a, double b) { return static_cast<float>(std::pow(a, b)); });
}

TEST_F(Meaning, ARealZeroIsPositive) {
  const ValueId zero = unary(Unary::Neg, codes({0}));
  EXPECT_FALSE(std::signbit(values(zero)[0]));
  EXPECT_VALUES(binary(Binary::Div, codes({1, -1}), zero), kInfinity, -kInfinity);
  EXPECT_VALUES(unary(Unary::Log, zero), -kInfinity);
}

TEST_F(Meaning, AnIrrationalValueOnABoundaryIsATie) {
  const ValueId x = codes({1, 7, -30}, 0.3F);
  const ValueId one =
      binary(Binary::Add, unary(Unary::Sigmoid, x), unary(Unary::Sigmoid, unary(Unary::Neg, x)));
  EXPECT_VALUES(quantize(binary(Binary::Mul, one, floats({0.5, 1.5, 2.5}))), 0, 2, 2);
  EXPECT_VALUES(unary(Unary::Floor, one), 1, 1, 1);
  EXPECT_VALUES(unary(Unary::Ceil, one), 1, 1, 1);
  const ValueId zero = binary(Binary::Sub, one, scalar(1));
  EXPECT_VALUES(unary(Unary::Sqrt, zero), 0, 0, 0);
  EXPECT_VALUES(stored(op::Round{}, {zero}, Float64), 0, 0, 0);
  EXPECT_VALUES(stored(Binary{Binary::Equal}, {zero, scalar(0)}, Bool), 1, 1, 1);
}

TEST_F(Meaning, TheBoundaryRuleReachesNoFartherThanItSays) {
  // 1.5 * sigmoid(x) falls short of 1.5 by 2^-244 at x = 170, and by 2^-259 at x = 180.
  const ValueId x = unary(Unary::Sigmoid, codes({170, 180}));
  EXPECT_VALUES(quantize(binary(Binary::Mul, x, scalar(1.5))), 1, 2);
  // It does not apply to a rational region.
  const ValueId tiny = binary(Binary::Mul, codes({1}, 0x1p-149), scalar(0x1p-149));
  EXPECT_VALUES(quantize(binary(Binary::Add, tiny, scalar(0.5))), 1);
}

TEST_F(Meaning, ComparisonsTellIrrationalValuesApart) {
  const ValueId x = unary(Unary::Sigmoid, codes({100, 101, 101, -1000, -1001}));
  EXPECT_VALUES(stored(op::TopK{op::TopK::Indices, 0, 5}, {x}, Int64), 1, 2, 0, 3, 4);
  EXPECT_VALUES(stored(Binary{Binary::Greater}, {x, scalar(0)}, Bool), 1, 1, 1, 1, 1);
  EXPECT_VALUES(stored(Binary{Binary::Equal}, {binary(Binary::Max, x, x), x}, Bool), 1, 1, 1, 1, 1);
}

TEST_F(Meaning, AttentionMasks) {
  const ValueId logits = codes({3, 3, 9});
  const auto softmax = [&](const Reals& mask, bool logarithm = false) {
    return real(op::Softmax{0, 1, logarithm}, {binary(Binary::Add, logits, floats(mask))});
  };
  const double lowest = std::numeric_limits<float>::lowest();
  EXPECT_VALUES(softmax({0, 0, -kInfinity}), 0.5, 0.5, 0);
  EXPECT_VALUES(softmax({0, 0, lowest}), 0.5, 0.5, 0);
  EXPECT_VALUES(quantize(binary(Binary::Mul, softmax({0, 0, lowest}), scalar(3))), 2, 2, 0);
  EXPECT_VALUES(softmax({lowest, -kInfinity, 0}, true), lowest, -kInfinity, 0);
  EXPECT_EQ(values(softmax({lowest, lowest, lowest})), values(softmax({0, 0, 0})));
  const ValueId all_masked = softmax({-kInfinity, -kInfinity, -kInfinity});
  EXPECT_EQ(meaningless_node(all_masked), label(all_masked));
}

TEST_F(Meaning, HugeAndTinyValues) {
  const ValueId x = codes({-1, 1}, 1e30F);
  const ValueId power = unary(Unary::Exp, x);
  EXPECT_VALUES(power, 0, kInfinity);
  EXPECT_VALUES(quantize(unary(Unary::Floor, power)), 0, 127);
  EXPECT_VALUES(quantize(unary(Unary::Reciprocal, power)), 127, 0);
  EXPECT_VALUES(quantize(unary(Unary::Log, power)), -128, 127);
  EXPECT_VALUES(unary(Unary::Gelu, x), 0, 1e30F);
  EXPECT_VALUES(unary(Unary::GeluTanh, x), 0, 1e30F);
  EXPECT_VALUES(binary(Binary::Pow, codes({-3, -2, 1, 3}, 0.5), scalar(1e30F)), kInfinity, 1, 0,
                kInfinity);
  EXPECT_VALUES(unary(Unary::Log, unary(Unary::Exp, codes({-5000, 5000}))), -5000, 5000);
}

TEST_F(Meaning, PastTheLimitOfWorkTheAnswerIsUndecided) {
  const ValueId x = unary(Unary::Sigmoid, codes({1}));
  EXPECT_THROW(values(unary(Unary::Reciprocal, binary(Binary::Sub, x, x))), Undecided);
}

TEST_F(Meaning, ErrorsNameTheNode) {
  const ValueId x = codes({0, -1});
  const ValueId infinite = binary(Binary::Add, x, scalar(kInfinity));
  const Ids integer_operands{integers(Int32, {1}), integers(Int32, {0})};
  for (const ValueId bad :
       {binary(Binary::Div, x, x), binary(Binary::Sub, infinite, infinite),
        binary(Binary::Mul, infinite, x), unary(Unary::Log, x), unary(Unary::Sqrt, x),
        binary(Binary::Pow, x, scalar(0.5)), binary(Binary::Max, x, scalar(NAN)), codes({1}, 0),
        codes({1}, kInfinity), quantize(x, NAN), quantize(floats({NAN})),
        stored(op::Cast{}, {floats({NAN})}, Int32),
        stored(Binary{Binary::Div}, integer_operands, Int32),
        real(op::Gather{0}, {x, integers(Int64, {0, 2})}),
        stored(op::Gather{0}, {floats({1}), integers(Int64, {-2})}, Float32)}) {
    EXPECT_EQ(meaningless_node(bad), label(bad));
  }
}

TEST_F(Meaning, ADiscardedValueStillNeedsAMeaning) {
  const ValueId x = codes({4, -1});
  const ValueId root = unary(Unary::Sqrt, x);
  EXPECT_EQ(meaningless_node(real(op::Where{}, {integers(Bool, {1, 0}), root, x})), label(root));
  const ValueId first = quantize(real(op::Move{{{0}}}, {root}, Shape{1}));
  EXPECT_EQ(meaningless_node(first), label(root));
  EXPECT_EQ(evaluate_elements(graph, region_of(graph, first), {}, Integers{0}).reals(), Reals{2});
}

TEST_F(Meaning, TablesListTheirMeaninglessEntries) {
  const ValueId x = codes({-1, 0, 4, 9});
  const ValueId y = quantize(binary(Binary::Div, x, unary(Unary::Sqrt, x)), 1, UInt8, 10);
  const PartialResult table = evaluate_where_defined(graph, region_of(graph, y), {});
  EXPECT_EQ(table.values.reals(), (Reals{0, 0, 12, 13}));
  EXPECT_EQ(table.meaningless, (Integers{0, 1}));
}

TEST_F(Meaning, DeepRegionsWithSharedValues) {
  for (const bool with_movement : {false, true}) {
    ValueId x = codes({1, 3}, 0.5);
    for (int layer = 0; layer < 3000; ++layer) {
      x = binary(Binary::Div, real(op::Sum{}, {x, x, x}), scalar(3));
      if (with_movement) x = real(op::Move{{{1, 0}}}, {x});
    }
    EXPECT_VALUES(quantize(x), 0, 2);
  }
}

TEST_F(Meaning, FractionsDoNotGrowWithoutBound) {
  // x -> x^2 + 3/16 doubles the length of x, and tends to 1/4.
  ValueId x = codes({1}, 0.3F);
  for (int layer = 0; layer < 100; ++layer) {
    x = binary(Binary::Add, binary(Binary::Mul, x, x), scalar(0.1875));
  }
  EXPECT_VALUES(x, 0.25);
}

TEST_F(Meaning, LargeTensorsAreSharedAmongThreads) {
  Integers numbers(40'000);
  Reals halves(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = static_cast<int64_t>(i);
    halves[i] = std::nearbyint(static_cast<double>(i) / 2);
  }
  const ValueId sixth = binary(Binary::Div, codes(numbers), scalar(6));
  const ValueId y = quantize(real(op::Sum{}, {sixth, sixth, sixth}), 1, Int16);
  EXPECT_TRUE(evaluate(graph, region_of(graph, y), {}).reals() == halves);
}

}  // namespace
}  // namespace exactq::oracle
