#include "engine/test_plans.hpp"

namespace exactq::engine::testing {
namespace {

using enum DataType;

Known random_operand(Random& random, PlanWriter& writer, const Shape& shape, bool is_constant,
                     const Shape& zero_point_shape = {}) {
  const DataType type = random.one_of({UInt8, Int8, UInt8, Int8, UInt8, Int8, Int4, Int16, UInt16});
  const Known codes = writer.read(random.tensor(type, shape), is_constant);
  if (random.between(0, 2) == 0) return codes;
  Integers amounts = random.tensor(type, zero_point_shape).integers();
  for (int64_t& amount : amounts) amount = -amount;
  return writer.shift(codes, {zero_point_shape, amounts});
}

// As they are if they fit, or requantized along the axis.
void expect_sums(Random& random, PlanWriter& writer, const Known& sums, size_t channel_axis) {
  if (random.between(0, 3) == 0 && range_of(Int32).contains(writer.plan.steps.back().range)) {
    return writer.expect(sums, Int32);
  }
  Shape channels(sums.shape.size(), 1);
  if (random.between(0, 3) != 0) channels[channel_axis] = sums.shape[channel_axis];
  const DataType type = random.one_of({UInt8, Int8, UInt8, Int8, Int4, Int16});
  writer.expect(
      writer.requantize({sums}, sums.shape, random_channels(random, channels, {sums}, type),
                        type == Int16 ? Float64 : Float32),
      type);
}

Shape spatial(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

// Calls `visit(output, input, tap)` with row-major spatial indices wherever a tap meets the input.
template <class Visit>
void for_each_tap(const op::Window& window, bool transposed, const Shape& input,
                  const Shape& output, const Visit& visit) {
  const Shape dense = spatial(transposed ? input : output);
  const Shape strided = spatial(transposed ? output : input);
  Shape sizes;
  for (const op::WindowAxis& axis : window) sizes.push_back(axis.size);
  for (int64_t position = 0; position < element_count(dense); ++position) {
    const Shape at = coordinates_of(position, dense);
    for (int64_t tap = 0; tap < element_count(sizes); ++tap) {
      const Shape k = coordinates_of(tap, sizes);
      int64_t met = 0;
      bool inside = true;
      for (size_t a = 0; a < window.size(); ++a) {
        const int64_t i =
            at[a] * window[a].stride + k[a] * window[a].dilation - window[a].pad_begin;
        inside &= i >= 0 && i < strided[a];
        met = met * strided[a] + i;
      }
      if (inside) transposed ? visit(met, position, tap) : visit(position, met, tap);
    }
  }
}

Known convolve(PlanWriter& writer, const op::Conv& conv, const Known& x, const Known& w,
               const Shape& shape) {
  Integers sums(element_count(shape));
  const int64_t inputs = x.shape[1] / conv.groups;
  const int64_t outputs = shape[1] / conv.groups;
  const int64_t in_area = element_count(spatial(x.shape));
  const int64_t out_area = element_count(spatial(shape));
  const int64_t taps = element_count(spatial(w.shape));
  const int64_t* const codes = x.values.data();
  const int64_t* const weights = w.values.data();
  for_each_tap(
      conv.window, conv.transposed, x.shape, shape, [&](int64_t to, int64_t from, int64_t k) {
        for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
          const int64_t m = plane % shape[1];
          int64_t& sum = sums[plane * out_area + to];
          for (int64_t c = 0; c < inputs; ++c) {
            const int64_t pair = conv.transposed
                                     ? (m / outputs * inputs + c) * outputs + m % outputs
                                     : m * inputs + c;
            sum +=
                codes[(plane / outputs * inputs + c) * in_area + from] * weights[pair * taps + k];
          }
        }
      });
  return writer.add(plan::Apply{conv}, {x, w}, shape, sums);
}

// Appends the spatial axes to the two shapes. A pool's every window meets the input.
op::Window random_window(Random& random, bool transposed, bool is_pool, Shape& input,
                         Shape& output) {
  op::Window window(random.one_of({1, 2, 2, 2, 3}));
  const int64_t most = window.size() == 1 ? 15 : window.size() == 2 ? 4 : 2;
  for (op::WindowAxis& axis : window) {
    axis = {random.one_of({1, 2, 3, 3}), random.between(1, 3), is_pool ? 1 : random.between(1, 2)};
    const int64_t reach = (axis.size - 1) * axis.dilation;
    axis.pad_begin = random.between(transposed ? -1 : 0, reach);
    axis.pad_end = random.between(0, reach);
    const int64_t dense = random.between(1, most);
    const int64_t strided =
        std::max<int64_t>((dense - 1) * axis.stride + reach + 1 - axis.pad_begin - axis.pad_end,
                          1) +
        random.between(0, axis.stride - 1);
    input.push_back(transposed ? dense : strided);
    output.push_back(transposed ? strided : dense);
  }
  return window;
}

TEST(Product, ConvolutionsOfEveryKindMatchPlainLoops) {
  Random random;
  for (int trial = 0; trial < 250; ++trial) {
    SCOPED_TRACE(trial);
    const bool depthwise = trial % 3 == 0;
    const int64_t many = random.one_of({1, 7, 8, 9, 15, 16, 17, 33, 48, 63, 64, 65, 100});
    const int64_t groups = depthwise ? many : random.one_of({1, 1, 2});
    const int64_t inputs = depthwise ? 1 : random.one_of({1, 2, 3, 4, 5, 9});
    const int64_t outputs = depthwise ? 1 : many;
    op::Conv conv{.groups = groups, .transposed = random.between(0, 3) == 0};
    Shape input{random.between(1, 2), groups * inputs};
    Shape output{input[0], groups * outputs};
    conv.window = random_window(random, conv.transposed, false, input, output);
    Shape kernel = conv.transposed ? Shape{input[1], outputs} : Shape{output[1], inputs};
    for (const op::WindowAxis& axis : conv.window) kernel.push_back(axis.size);
    Shape zero_points(kernel.size(), 1);
    zero_points[0] = random.one_of<int64_t>({1, kernel[0]});

    PlanWriter writer;
    const Known x = random_operand(random, writer, input, false);
    const Known w = random_operand(random, writer, kernel, random.between(0, 3) != 0, zero_points);
    expect_sums(random, writer, convolve(writer, conv, x, w, output), 1);
  }
}

TEST(Product, LargeConvolutionsAreSharedAmongThreads) {
  Random random;
  for (const auto [groups, channels, side] : {std::array<int64_t, 3>{1, 8, 40}, {70, 70, 44}}) {
    PlanWriter writer;
    const Shape shape{1, 70, side, side};
    const Known x = writer.read(random.tensor(Int8, {1, channels, side, side}));
    const Known w = writer.read(random.tensor(Int8, {70, channels / groups, 3, 3}), true);
    const op::Conv conv{op::Window(2, {3, 1, 1, 1, 1}), groups};
    writer.expect(convolve(writer, conv, x, w, shape), Int32);
  }
}

TEST(Product, SlidingWindowsMatchPlainLoops) {
  Random random;
  for (int trial = 0; trial < 100; ++trial) {
    SCOPED_TRACE(trial);
    const int64_t channels = random.one_of({1, 5, 16, 32, 33, 64, 72, 100});
    const int64_t size = random.one_of({3, 3, 5});
    const int64_t stride = random.between(1, 2);
    op::Conv conv{.groups = channels};
    Shape input{random.between(1, 2), channels};
    Shape output = input;
    for (const int64_t most : {trial % 10 == 0 ? 150 : 9, 4}) {
      const op::WindowAxis axis{size, stride, 1, random.between(0, size), random.between(0, size)};
      const int64_t padding = axis.pad_begin + axis.pad_end;
      input.push_back(std::max(random.between(1, most), size - padding));
      output.push_back((input.back() + padding - size) / stride + 1);
      conv.window.push_back(axis);
    }
    PlanWriter writer;
    const Known x = random_operand(random, writer, input, false);
    const Known w = random_operand(random, writer, {channels, 1, size, size}, true);
    expect_sums(random, writer, convolve(writer, conv, x, w, output), 1);
  }
}

TEST(Product, PaddingOfTheCodeZeroAddsNothingAtAnyBorder) {
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const int64_t size = random.one_of({2, 3, 3, 5});
    const int64_t pad = random.between(1, size);
    const int64_t stride = random.between(1, 2);
    const Shape input{random.between(1, 2), random.one_of({4, 8}), random.between(3, 9), 7};
    Shape output{input[0], random.one_of({5, 40, 64, 130})};
    for (const int64_t side : spatial(input))
      output.push_back((side + 2 * pad - size) / stride + 1);
    PlanWriter writer;
    const Known x = writer.read(random.tensor(UInt8, input));
    const Known w = random_operand(random, writer, {output[1], input[1], size, size}, true);
    const op::Conv conv{op::Window(2, {size, stride, 1, pad, pad}), 1};
    expect_sums(random, writer, convolve(writer, conv, x, w, output), 1);
  }
}

Known multiply(PlanWriter& writer, const Known& a, const Known& b) {
  const auto leading = [](const Shape& shape) { return Shape(shape.begin(), shape.end() - 2); };
  const Shape batches = broadcast(leading(a.shape), leading(b.shape)).value();
  const int64_t rows = a.shape.end()[-2];
  const int64_t depth = a.shape.back();
  const int64_t columns = b.shape.back();
  Integers sums;
  for (int64_t batch = 0; batch < element_count(batches); ++batch) {
    const int64_t* left =
        a.values.data() + broadcast_index(batch, leading(a.shape), batches) * rows * depth;
    const int64_t* right =
        b.values.data() + broadcast_index(batch, leading(b.shape), batches) * depth * columns;
    for (int64_t i = 0; i < rows * columns; ++i) {
      int64_t& sum = sums.emplace_back(0);
      for (int64_t k = 0; k < depth; ++k) {
        sum += left[i / columns * depth + k] * right[k * columns + i % columns];
      }
    }
  }
  Shape shape = batches;
  shape.insert(shape.end(), {rows, columns});
  return writer.add(plan::Apply{op::MatMul{}}, {a, b}, shape, sums);
}

TEST(Product, MatrixProductsMatchPlainLoops) {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    const int64_t depth = random.one_of({1, 2, 3, 4, 5, 17, 32});
    const int64_t columns = random.one_of({1, 7, 8, 9, 15, 16, 17, 33, 48, 63, 64, 65, 130});
    Shape left = random.one_of<Shape>({{}, {}, {2}, {2, 1}});
    Shape right = random.one_of<Shape>({{}, {}, {1}, {2}, {3, 2}});
    if (left.size() == 2 && right.size() == 2) right[0] = 2;
    left.insert(left.end(), {random.between(1, 31), depth});
    right.insert(right.end(), {depth, columns});
    PlanWriter writer;
    const Known a = random_operand(random, writer, left, false);
    const Known b = random_operand(random, writer, right, random.between(0, 1) == 0,
                                   random.one_of<Shape>({{}, {columns}}));
    const Known sums = multiply(writer, a, b);
    expect_sums(random, writer, sums, sums.shape.size() - 1);
  }
}

TEST(Product, ExtremeOperandsNeitherSaturateNorWrap) {
  for (const int64_t depth : {2, 32768, 32769}) {
    for (const int64_t weight : {-255, -128, 127, 255}) {
      for (const int64_t zero_point : {0, 255}) {
        PlanWriter writer;
        const Known a = writer.shift(
            writer.read(Tensor::of_integers(UInt8, {1, depth}, Integers(depth, 255 - zero_point))),
            Array<int64_t>(-zero_point));
        const Known b =
            writer.read(Tensor::of_integers(Int16, {depth, 1}, Integers(depth, weight)), true);
        writer.expect(multiply(writer, a, b), Int32);
      }
    }
  }
}

TEST(Product, PoolsMatchPlainLoops) {
  Random random;
  for (int trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    const bool is_max = trial % 2 == 0;
    Shape input{random.between(1, 2), random.one_of({1, 3, 16, 31, 32, 33, 64, 65})};
    Shape output = input;
    op::Window window = random_window(random, false, true, input, output);
    Operator op = op::Pool{is_max ? op::Pool::Max : op::Pool::Sum, window};
    if (trial % 5 == 0) {
      window.assign(window.size(), {});
      window.back().size = input.back();
      output = input;
      output.back() = 1;
      op = op::Reduce{is_max ? op::Reduce::Max : op::Reduce::Sum,
                      {static_cast<int>(input.size()) - 1}};
    }
    PlanWriter writer;
    const Known x = random_operand(random, writer, input, false);
    Integers values(element_count(output), is_max ? INT32_MIN : 0);
    const int64_t planes = input[0] * input[1];
    for_each_tap(window, false, input, output, [&](int64_t to, int64_t from, int64_t) {
      for (int64_t plane = 0; plane < planes; ++plane) {
        int64_t& value = values[plane * std::ssize(values) / planes + to];
        const int64_t code = x.values[plane * std::ssize(x.values) / planes + from];
        value = is_max ? std::max(value, code) : value + code;
      }
    });
    expect_sums(random, writer, writer.add(plan::Apply{op}, {x}, output, values),
                random.one_of({1, 2}));
  }
}

}  // namespace
}  // namespace exactq::engine::testing
