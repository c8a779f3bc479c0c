// The filters change no result: on seeded random regions, every way of evaluating gives the same.
#include <random>

#include "oracle/testing/sketch.hpp"

namespace exactq::oracle {
namespace {

using op::Binary;
using op::Unary;

class Filters : public Sketch {
 protected:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  // Short scales make ties common.
  double scale() {
    const int64_t significand =
        one_in(2) ? one_of({1, 1, 3, -1}) * (1 << 23) : between(1 << 23, (1 << 24) - 1);
    return std::ldexp(significand, static_cast<int>(between(-29, -23)));
  }

  Array<Rational> thirds(const Shape& shape) {
    Array<Rational> array(shape, {});
    for (int64_t k = 0; k < element_count(shape); ++k)
      array.values.emplace_back(Rational(between(-9, 9)) / 3);
    return array;
  }

  ValueId random_floats(const Shape& shape) {
    Reals values(element_count(shape));
    for (double& value : values) value = scale();
    return floats(values, shape);
  }

  ValueId random_codes(DataType type, const Shape& shape) {
    const Range range = one_in(2) ? range_of(type) : Range{0, 3};
    Integers values(element_count(shape));
    for (int64_t& value : values) value = between(range.low, range.high);
    return integers(type, values, shape);
  }

  ValueId dequantized(const Shape& shape) {
    op::Granularity granularity;
    Shape slots;
    if (one_in(2)) {
      granularity = {static_cast<int>(between(0, std::ssize(shape) - 1)), one_in(4) ? 2 : 0};
      slots = granularity.block_size == 0 ? Shape{shape[granularity.axis]} : shape;
      if (granularity.block_size != 0) slots[granularity.axis] = (shape[granularity.axis] + 1) / 2;
    }
    const DataType type = one_of({Int8, UInt8, Int8, UInt8, Int4, UInt16});
    return real(op::Dequantize{granularity},
                {random_codes(type, shape), random_floats(slots), random_codes(type, slots)});
  }

  // With the last two axes swapped, and perhaps one line of padding.
  ValueId transposed(const Shape& shape) {
    Shape source = shape;
    std::swap(source.back(), source[shape.size() - 2]);
    const AxisSplit split = split_at(shape, static_cast<int>(shape.size()) - 2);
    op::Move move{{{}, {}, {}}};
    for (int64_t i = 0; i < split.outer; ++i)
      move.offsets[0].push_back(i * split.length * split.inner);
    for (int64_t i = 0; i < split.length; ++i) move.offsets[1].push_back(i);
    for (int64_t i = 0; i < split.inner; ++i) move.offsets[2].push_back(i * split.length);
    if (one_in(3)) move.offsets[2][0] = op::Move::kFill;
    return real(move, {dequantized(source)}, shape);
  }

  ValueId operand(const Shape& shape) {
    if (one_in(8)) return random_floats(shape);
    if (one_in(8)) return unary(one_of({Unary::Relu, Unary::HardSwish}), dequantized(shape));
    if (one_in(8)) return real(op::Reshape{}, {dequantized({element_count(shape)})}, shape);
    return one_in(4) ? transposed(shape) : dequantized(shape);
  }

  op::WindowAxis window_axis() {
    return {between(1, 3), between(1, 2), between(1, 2), between(0, 2), between(0, 2)};
  }

  ValueId convolution() {
    const op::Conv conv{{window_axis(), window_axis()}, between(1, 2), one_in(3)};
    const int64_t inputs = between(1, 3);
    const int64_t outputs = between(1, 5);
    const Shape x{between(1, 2), inputs * conv.groups, between(1, 4), between(1, 4)};
    const Shape w{(conv.transposed ? inputs : outputs) * conv.groups,
                  conv.transposed ? outputs : inputs, conv.window[0].size, conv.window[1].size};
    const Shape y{x[0], outputs * conv.groups, between(1, 3), one_in(10) ? 17 : between(1, 3)};
    return real(conv, {operand(x), operand(w), dequantized({y[1]})}, y);
  }

  ValueId matrix_product() {
    const int64_t rows = between(1, 6);
    const int64_t depth = one_of({1, 5, 32, 37});
    const int64_t columns = between(1, 6);
    if (one_in(2)) {
      const Ids inputs{operand({2, 1, rows, depth}), operand({between(1, 2), depth, columns})};
      return real(op::MatMul{}, inputs, Shape{2, graph.values[inputs[1]].shape[0], rows, columns});
    }
    const op::Gemm gemm{static_cast<float>(scale()), 1, one_in(2), one_in(2)};
    return real(gemm,
                {operand(gemm.transpose_a ? Shape{depth, rows} : Shape{rows, depth}),
                 operand(gemm.transpose_b ? Shape{columns, depth} : Shape{depth, columns})},
                Shape{rows, columns});
  }

  // An operator on earlier values, all of shape [1, 2, 4].
  ValueId next_value(const Ids& earlier) {
    const auto pick = [&] { return earlier[between(0, std::ssize(earlier) - 1)]; };
    const ValueId x = pick();
    switch (between(0, 9)) {
      case 0:
        return real(op::Softmax{2, 3, one_in(2)}, {x});
      case 1:
        return real(op::Normalize{{2}, 1e-5F}, {x, pick(), pick()});
      case 2:
        return real(op::Pool{one_of({op::Pool::Max, op::Pool::Average}), {{3, 1, 1, 1, 1}}}, {x});
      case 3:
        return real(op::TopK{op::TopK::Values, 2, 4}, {x});
      case 4:
      case 5:
      case 6:
        return binary(static_cast<Binary::Kind>(between(Binary::Add, Binary::PRelu)), x, pick());
      default:
        const auto kind = static_cast<Unary::Kind>(between(Unary::Neg, Unary::GeluTanh));
        return real(Unary{kind == Unary::Not ? Unary::Neg : kind, 0.2F, 0.5F}, {x});
    }
  }

  ValueId closed(ValueId x) {
    if (one_in(3)) return stored(op::Round{}, {x}, one_of({Float32, Float16}));
    return quantize(x, scale(), one_of({Int8, Int16, Int16, Float8E5M2}), 1);
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(Filters, OnProducts) {
  for (int trial = 0; trial < 400 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    tensor(closed(one_in(2) ? convolution() : matrix_product()));
  }
}

// Several strips long, with operands that broadcast along any axes.
TEST_F(Filters, OnStrips) {
  const Shape shape{3, 5, 23};
  const auto other = [&] {
    Shape part = shape;
    for (int64_t& size : part) size = one_in(3) ? 1 : size;
    return one_in(4) ? random_floats(part) : dequantized(part);
  };
  for (int trial = 0; trial < 150 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    ValueId x = one_in(2) ? dequantized(shape)
                          : real(op::MatMul{}, {operand({3, 5, 2}), operand({2, 23})}, shape);
    for (int step = 0; step < 3; ++step) {
      if (one_in(2)) {
        x = real(Binary{one_of({Binary::Add, Binary::Sub, Binary::Mul})}, {x, other()}, shape);
      } else if (one_in(3)) {
        x = real(op::Clip{}, {x, scalar(one_of<double>({-INFINITY, -1, 0})), random_floats({})});
      } else {
        x = real(Unary{one_of({Unary::Relu, Unary::LeakyRelu}), one_of({0.25F, -3.0F})}, {x});
      }
    }
    tensor(quantize(x, scale(), one_of({Int8, Int16}), 1));
  }
}

TEST_F(Filters, OnJoinedAndNormalizedStrips) {
  const Shape shape{5, 7, 11};
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const auto axis = static_cast<int>(between(0, 2));
    Shape left = shape;
    Shape right = shape;
    left[axis] = between(1, 4);
    right[axis] -= left[axis];
    const ValueId x = real(op::Concat{axis}, {dequantized(left), dequantized(right)}, shape);
    const auto channels = one_of<Shape>({{7, 1}, {11}});
    const Ids inputs{x, random_floats(channels), dequantized(channels), random_floats(channels),
                     unary(Unary::Abs, dequantized(one_in(2) ? channels : Shape{1}))};
    const ValueId y = real(op::BatchNormalize{one_of({1e-5F, 1.0F})}, inputs, shape);
    const op::Affine affine{{thirds(channels), thirds({})}, thirds({5, 1, 1})};
    const ValueId z = real(affine, {y, dequantized({7, 11})}, shape);
    tensor(quantize(one_in(2) ? y : z, scale(), one_of({Int8, Int16}), 1));
  }
}

// Enough elements for the results to be remembered, with few values or with many.
TEST_F(Filters, OnRepeatedArguments) {
  const Shape shape{64, 40};
  for (const ValueId x :
       {dequantized(shape), binary(Binary::Add, dequantized(shape), dequantized(shape))}) {
    tensor(stored(op::Round{}, {unary(Unary::Tanh, x)}, Float32));
    tensor(stored(op::Round{}, {real(op::Softmax{1, 2}, {x})}, Float32));
  }
}

TEST_F(Filters, OnIntegers) {
  const Shape shape{3, 7, 31};
  const auto operand_of = [&](DataType type, const Shape& sizes) {
    const Range range = range_of(type);
    Integers values(element_count(sizes));
    for (int64_t& value : values)
      value = one_of<int64_t>(
          {range.low + between(0, 1), range.high, range.low < 0 ? -1 : 1, between(1, 99)});
    return integers(type, values, sizes);
  };
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const DataType type = one_of({Int8, Int16, Int32, Int64});
    Shape part = shape;
    for (int64_t& size : part) size = one_in(3) ? 1 : size;
    const ValueId x = operand_of(type, shape);
    const Binary binary{
        one_of({Binary::Add, Binary::Sub, Binary::Mul, Binary::Div, Binary::Min, Binary::Max})};
    tensor(stored(binary, {x, operand_of(type, part)}, type));
    tensor(stored(op::Clip{}, {x, operand_of(type, {}), operand_of(type, {})}, type));
    tensor(stored(op::Cast{}, {x}, one_of({UInt8, UInt16, UInt32})));
  }
}

// Each layer adds to a real stream and normalizes it, in one operator or written out.
TEST_F(Filters, OnADeepStream) {
  const Shape shape{2, 12};
  const Shape column{2, 1};
  const auto mean = [&](ValueId x) { return real(op::Reduce{op::Reduce::Mean, {1}}, {x}, column); };
  ValueId stream = dequantized(shape);
  for (int layer = 0; layer < 30; ++layer) {
    const ValueId x = binary(Binary::Add, stream, dequantized(shape));
    if (layer % 3 == 0) {
      stream = real(op::Normalize{{1}, 1e-5F}, {x, scalar(1.7), scalar(0.1)});
    } else {
      const ValueId centred = binary(Binary::Sub, x, mean(x));
      const ValueId variance = mean(binary(Binary::Pow, centred, scalar(2)));
      const ValueId deviation = unary(Unary::Sqrt, binary(Binary::Add, variance, scalar(1e-12)));
      stream = binary(Binary::Div, centred, deviation);
    }
    tensor(stored(op::Round{}, {stream}, Float32));
  }
}

// Each term but the smallest is cancelled by a later one, across more bits than three doubles hold.
TEST_F(Filters, OnProductsThatCancel) {
  for (int trial = 0; trial < 100 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const int64_t half = between(1, 20);
    const int64_t spread = one_of({0, 10, 30, 100});
    Reals left(2 * half + 1);
    Reals right(2 * half + 1);
    for (int64_t k = 0; k < half; ++k) {
      left[k] = left[half + 1 + k] = std::ldexp(scale(), static_cast<int>(between(0, spread)));
      right[k] = std::ldexp(scale(), static_cast<int>(between(0, spread)));
      right[half + 1 + k] = -right[k];
    }
    left[half] = scale();
    right[half] = 0x1p-30;
    const Ids factors{floats(left, Shape{1, 2 * half + 1}), floats(right, Shape{2 * half + 1, 1})};
    EXPECT_VALUES(real(op::MatMul{}, factors, Shape{1, 1}), left[half] * 0x1p-30);
  }
}

// As in a transformer whose weights alone are quantized.
TEST_F(Filters, OnADeepStreamOfProducts) {
  const Shape shape{2, 19};
  ValueId stream = random_floats(shape);
  for (int layer = 0; layer < 8; ++layer) {
    const ValueId x = layer % 4 == 3 ? stream : random_floats(shape);
    const ValueId product = real(op::MatMul{}, {x, dequantized({19, 19})}, shape);
    stream = real(op::Normalize{{1}, 1e-5F},
                  {binary(Binary::Add, stream, product), scalar(1.7), scalar(0.1)});
    tensor(stream);
  }
}

TEST_F(Filters, OnChainsOfOperators) {
  int compared = 0;
  for (int trial = 0; trial < 1500 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    Ids earlier{dequantized({1, 2, 4}), dequantized({1, 2, 4})};
    for (int step = 0; step < 4; ++step) earlier.push_back(next_value(earlier));
    const ValueId output = closed(earlier.back());
    const Region region = region_of(graph, output);
    try {
      evaluate_by(Path::Plain, graph, region, {});
    } catch (const NoMeaning&) {
      EXPECT_THROW(evaluate(graph, region, {}), NoMeaning);
      EXPECT_THROW(evaluate_by(Path::Wide, graph, region, {}), NoMeaning);
      continue;
    } catch (const Undecided&) {
      continue;
    }
    tensor(output);
    ++compared;
  }
  EXPECT_GT(compared, 1100);
}

}  // namespace
}  // namespace exactq::oracle
