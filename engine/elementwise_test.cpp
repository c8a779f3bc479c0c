#include <numeric>

#include "engine/test_plans.hpp"

namespace exactq::engine::testing {
namespace {

using enum DataType;

Shape random_shape(Random& random) {
  Shape shape{random.between(1, 2), random.between(1, 3), random.between(1, 9)};
  shape[random.between(0, 2)] = random.one_of({1, 8, 15, 16, 17, 31, 33, 63, 64, 65, 257});
  return shape;
}

Shape with_some_ones(Random& random, Shape shape) {
  for (int64_t& size : shape) size = random.one_of<int64_t>({1, size});
  return shape;
}

Known move(PlanWriter& writer, const Known& input, const op::Move& move) {
  Shape shape;
  Integers offsets{0};
  for (const Integers& axis : move.offsets) {
    shape.push_back(std::ssize(axis));
    Integers longer;
    for (const int64_t outer : offsets) {
      for (const int64_t inner : axis) longer.push_back(outer + inner);
    }
    offsets = longer;
  }
  for (int64_t& offset : offsets) offset = input.values[offset];
  return writer.add(plan::Apply{move}, {input}, shape, offsets);
}

Integers steps(int64_t first, int64_t count, int64_t step) {
  Integers offsets;
  for (int64_t i = 0; i < count; ++i) offsets.push_back(first + i * step);
  return offsets;
}

// A tensor that lies in memory with its axes in a random order.
Known transposed_input(Random& random, PlanWriter& writer, DataType type, const Shape& shape) {
  Integers order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = random.between(0, 5); i > 0; --i) std::ranges::next_permutation(order);
  Shape stored;
  for (const int64_t axis : order) stored.push_back(shape[axis]);
  op::Move transpose{std::vector<Integers>(shape.size())};
  for (size_t i = 0; i < shape.size(); ++i) {
    transpose.offsets[order[i]] = steps(0, stored[i], row_major_strides(stored)[i]);
  }
  const Known codes = writer.read(random.tensor(type, stored));
  const int64_t zero_point = random.tensor(type, {}).integer_at(0);
  return move(writer, writer.shift(codes, Array<int64_t>(-zero_point)), transpose);
}

TEST(Elementwise, RequantizeRoundsAsRationalsDo) {
  Random random;
  for (int trial = 0; trial < 400; ++trial) {
    SCOPED_TRACE(trial);
    const Shape shape = random_shape(random);
    PlanWriter writer;
    std::vector<Known> terms;
    for (int64_t i = random.one_of({1, 2, 2, 3}); i > 0; --i) {
      terms.push_back(
          transposed_input(random, writer, random.one_of({UInt8, Int8, UInt8, Int8, Int16, Int32}),
                           random.one_of({shape, shape, with_some_ones(random, shape)})));
    }
    const Shape channels = random.one_of<Shape>({{}, with_some_ones(random, shape)});
    const DataType type = random.one_of({UInt8, Int8, UInt8, Int8, UInt2, UInt16, Int32});
    writer.expect(writer.requantize(terms, shape, random_channels(random, channels, terms, type),
                                    random.one_of({Float32, Float32, Float64})),
                  type);
  }
}

TEST(Elementwise, ManyRowsOfBytesAreRequantized) {
  Random random;
  for (int trial = 0; trial < 12; ++trial) {
    const Shape shape{2, 37, 131};
    PlanWriter writer;
    const Known x = transposed_input(random, writer, random.one_of({UInt8, Int8, Int4}), shape);
    const Shape channels = random.one_of<Shape>({{}, {37, 1}, {131}});
    writer.expect(
        writer.requantize({x}, shape, random_channels(random, channels, {x}, Int8), Float32), Int8);
  }
}

TEST(Elementwise, ProductsOfBytesAreRequantized) {
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const Shape shape = random_shape(random);
    PlanWriter writer;
    const Known a = transposed_input(random, writer, UInt8, shape);
    const Known b = transposed_input(random, writer, Int8, with_some_ones(random, shape));
    Integers values = a.values;
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] *= b.at(i, shape);
    const Known product =
        writer.add(plan::Apply{op::Binary{op::Binary::Mul}}, {a, b}, shape, values);
    writer.expect(
        writer.requantize({product}, shape, random_channels(random, {}, {product}, Int8), Float32),
        Int8);
  }
}

TEST(Elementwise, TablesTakeOneOrTwoOperandsAndChannels) {
  Random random;
  for (int trial = 0; trial < 80; ++trial) {
    SCOPED_TRACE(trial);
    const Shape shape = random_shape(random);
    PlanWriter writer;
    const bool is_pair = trial % 4 == 0;
    std::vector<Known> operands{
        transposed_input(random, writer, is_pair ? Int4 : random.one_of({UInt8, Int8}), shape)};
    if (is_pair) {
      operands.push_back(transposed_input(random, writer, UInt4, with_some_ones(random, shape)));
    }
    const Shape channels = trial % 3 == 0 ? Shape{shape[1], 1} : Shape{};
    Shape axes;
    for (const Known& operand : operands) {
      const Range range = writer.plan.steps[operand.slot].range;
      axes.push_back(range.high - range.low + 1);
    }
    axes.insert(axes.end(), channels.begin(), channels.end());
    const Tensor entries = random.tensor(random.one_of({UInt8, Int8, Int16}), axes);
    Integers values(element_count(shape));
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      int64_t index = 0;
      for (size_t k = 0; k < operands.size(); ++k) {
        index = index * axes[k] + operands[k].at(i, shape) -
                writer.plan.steps[operands[k].slot].range.low;
      }
      values[i] =
          entries.integer_at(index * element_count(channels) + broadcast_index(i, channels, shape));
    }
    writer.expect(writer.add(plan::Table{entries}, operands, shape, values), entries.type());
  }
}

TEST(Elementwise, QuantizeDividesInFloat32AndSaturates) {
  for (const float scale : {0.1F, 0.5F, -3.0F, 1e-30F}) {
    for (const DataType type : {UInt8, Int8, Int4}) {
      std::vector<double> reals{INFINITY, -INFINITY, 3e38F, -0.0};
      for (int twice = -600; twice < 600; ++twice) {
        const float tie = static_cast<float>(twice) / 2 * scale;
        reals.insert(reals.end(), {std::nextafter(tie, -1e9F), tie, std::nextafter(tie, 1e9F)});
      }
      const Range range = range_of(type);
      Integers codes;
      for (const double real : reals) {
        codes.push_back(static_cast<int64_t>(
            std::clamp<double>(std::nearbyint(static_cast<float>(real) / scale) + 3.0,
                               static_cast<double>(range.low), static_cast<double>(range.high))));
      }
      const Shape shape{std::ssize(reals)};
      PlanWriter writer;
      const Known last = writer.add(plan::Apply{op::Quantize{}},
                                    {writer.read(Tensor::of_reals(Float32, shape, reals)),
                                     writer.read(Tensor::of_reals(Float32, {}, {scale}), true),
                                     writer.read(Tensor::of_integers(type, {}, {3}), true)},
                                    shape, codes);
      writer.plan.steps.back().domain = plan::Domain::Stored;
      writer.expect(last, type);
    }
  }
}

TEST(Elementwise, DequantizeMultipliesOnce) {
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    const Shape shape = random_shape(random);
    PlanWriter writer;
    const Known x = transposed_input(random, writer, random.one_of({UInt8, Int8, Int16}), shape);
    Array<float> scale(with_some_ones(random, shape), {});
    while (std::ssize(scale.values) < element_count(scale.shape)) {
      scale.values.push_back(1.0F / static_cast<float>(random.between(1, 999)));
    }
    std::vector<double> reals;
    for (const int64_t value : x.values) {
      reals.push_back(static_cast<float>(value) * scale.at(std::ssize(reals), shape));
    }
    writer.add(plan::Dequantize{scale}, {x}, shape, {});
    writer.plan.steps.back().domain = plan::Domain::Stored;
    writer.expect(Tensor::of_reals(Float32, shape, reals));
  }
}

TEST(Movement, SlicesAndReshapesOfTransposesKeepTheirElements) {
  Random random;
  for (int trial = 0; trial < 150; ++trial) {
    SCOPED_TRACE(trial);
    Shape shape = random_shape(random);
    shape[1] *= 4;
    PlanWriter writer;
    Known x = transposed_input(random, writer, random.one_of({UInt8, Int8, Int16}), shape);
    shape = random.one_of<Shape>(
        {shape, {shape[0] * shape[1], shape[2]}, {shape[0], 2, shape[1] / 2 * shape[2]}});
    if (trial % 2 == 0) x = writer.add(plan::Apply{op::Reshape{}}, {x}, shape, x.values);
    op::Move slice;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t first = random.one_of<int64_t>({0, 0, shape[axis] / 2});
      const int64_t step = random.one_of({1, 1, 2, 0});
      const int64_t count = step == 0 ? 3 : (shape[axis] - 1 - first) / step + 1;
      const int64_t stride = row_major_strides(shape)[axis];
      slice.offsets.push_back(steps(first * stride, count, step * stride));
    }
    writer.expect(move(writer, x, slice), Int32);
  }
}

TEST(Movement, ConcatJoinsPartsOfAnyLayoutAndEncoding) {
  Random random;
  for (int trial = 0; trial < 100; ++trial) {
    SCOPED_TRACE(trial);
    Shape shape = random_shape(random);
    const auto axis = static_cast<int>(random.between(0, 2));
    PlanWriter writer;
    std::vector<Known> parts;
    int64_t length = 0;
    for (int i = 0; i < 3; ++i) {
      length += shape[axis] = random.one_of({0, 1, 1, 3, 9});
      parts.push_back(transposed_input(random, writer, random.one_of({UInt8, Int4}), shape));
    }
    shape[axis] = length;
    const int64_t outer = split_at(shape, axis).outer;
    Integers values;
    for (int64_t i = 0; i < outer; ++i) {
      for (const Known& part : parts) {
        const int64_t count = std::ssize(part.values) / outer;
        values.insert(values.end(), part.values.begin() + i * count,
                      part.values.begin() + (i + 1) * count);
      }
    }
    writer.expect(writer.add(plan::Apply{op::Concat{axis}}, parts, shape, values), Int16);
  }
}

}  // namespace
}  // namespace exactq::engine::testing
