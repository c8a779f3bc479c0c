#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "engine/general/general.hpp"

namespace exactq::engine::general {
namespace {

using enum DataType;
using Integers = std::vector<int64_t>;
using Reals = std::vector<double>;

Integers values_of(const Operand& x) {
  Integers values = x.codes.integers();
  for (int64_t& value : values) value -= x.zero_point;
  return values;
}

int64_t value_at(const Operand& x, int64_t index, const Shape& shape) {
  return x.codes.integer_at(broadcast_index(index, x.codes.shape(), shape)) - x.zero_point;
}

Operand reals(DataType type, const Reals& values) {
  return {Tensor::of_reals(type, {std::ssize(values)}, values)};
}

Operand integers(DataType type, const Integers& values) {
  return {Tensor::of_integers(type, {std::ssize(values)}, values)};
}

class GeneralApply : public testing::TestWithParam<Isa> {
 protected:
  Workspace workspace{GetParam()};

  Operand draw(DataType type, const Shape& shape, int64_t zero_point = 0) {
    const Range range = bit_width(type) == 64 ? Range{-(1LL << 35), 1LL << 35} : range_of(type);
    Integers codes(element_count(shape));
    for (int64_t& code : codes) code = std::uniform_int_distribution(range.low, range.high)(random);
    return {Tensor::of_integers(type, shape, codes), zero_point};
  }

  // The step has the tightest range, so that its result is as narrow as can be.
  void expect(const Operator& op, const std::vector<Operand>& operands, const Shape& shape,
              const std::function<int64_t(int64_t)>& value) {
    Integers expected(element_count(shape));
    for (int64_t i = 0; i < std::ssize(expected); ++i) expected[i] = value(i);
    const auto [low, high] = std::ranges::minmax(expected);
    const plan::Step step{plan::Apply{op}, {}, shape, plan::Domain::Integer, {low, high}};
    const auto result = apply(step, operands, workspace);
    ASSERT_TRUE(result) << "operator " << op.index();
    EXPECT_EQ(result->codes.shape(), shape);
    EXPECT_EQ(values_of(*result), expected) << "operator " << op.index();
  }

  std::optional<Reals> stored(const Operator& op, const std::vector<Operand>& operands,
                              DataType type, const std::optional<Shape>& shape = {}) {
    const plan::Step step{plan::Apply{op},      {}, shape.value_or(operands[0].codes.shape()),
                          plan::Domain::Stored, {}, type};
    const auto result = apply(step, operands, workspace);
    if (!result) return std::nullopt;
    EXPECT_EQ(result->codes.type(), type);
    return result->codes.reals();
  }

  std::mt19937_64 random{1};
};

TEST_P(GeneralApply, ElementwiseIntegersBroadcast) {
  const Shape shape{2, 3, 101};
  for (const DataType type : {UInt8, Int8, Int16, UInt32, Int64}) {
    for (const Shape& other : {Shape{}, Shape{101}, Shape{3, 1}, Shape{2, 1, 101}, shape}) {
      const Operand a = draw(type, shape, 7);
      const Operand b = draw(Int8, other, -3);
      const Operand condition = draw(Bool, {2, 3, 1});
      const auto x = [&](int64_t i) { return value_at(a, i, shape); };
      const auto y = [&](int64_t i) { return value_at(b, i, shape); };
      expect(op::Binary{op::Binary::Mul}, {a, b}, shape, [&](int64_t i) { return x(i) * y(i); });
      expect(op::Binary{op::Binary::Min}, {b, a}, shape,
             [&](int64_t i) { return std::min(x(i), y(i)); });
      expect(op::Binary{op::Binary::Greater}, {a, b}, shape,
             [&](int64_t i) { return x(i) > y(i); });
      expect(op::Unary{op::Unary::Abs}, {a}, shape, [&](int64_t i) { return std::abs(x(i)); });
      expect(op::Where{}, {condition, a, b}, shape,
             [&](int64_t i) { return value_at(condition, i, shape) != 0 ? x(i) : y(i); });
      const op::Affine affine{{Array<Rational>(-300), Array<Rational>(5)}, Array<Rational>(11)};
      expect(affine, {a, b}, shape, [&](int64_t i) { return -300 * x(i) + 5 * y(i) + 11; });
    }
  }
  expect(op::Affine{{}, Array<Rational>(-9)}, {}, {3}, [](int64_t) { return -9; });
}

TEST_P(GeneralApply, MovesWithRunsRepeatsAndFills) {
  const int64_t fill = op::Move::kFill;
  Integers long_run(40);
  std::iota(long_run.begin(), long_run.end(), 3);
  long_run.insert(long_run.end(), {fill, fill, 9, 9, 9, 10, 0});
  const std::vector<Integers> axes{{0},    {0, 1, 2}, {0, 3, 6}, {4, 4, fill},
                                   {5, 1}, {fill},    long_run};
  for (int trial = 0; trial < 300; ++trial) {
    op::Move move;
    Shape shape;
    for (int axis = 0; axis < trial % 4; ++axis) {
      move.offsets.push_back(axes[random() % (axes.size() - (axis == 0 ? 1 : 0))]);
      shape.push_back(std::ssize(move.offsets.back()));
    }
    const Operand x = draw(trial % 3 == 0 ? Int32 : UInt8, {100}, 5);
    const int64_t filler = trial % 5 == 0 ? -1000 : 2;
    expect(move, {x, integers(Int32, {filler})}, shape, [&](int64_t i) {
      const Shape position = coordinates_of(i, shape);
      int64_t source = 0;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (move.offsets[axis][position[axis]] == fill) return filler;
        source += move.offsets[axis][position[axis]];
      }
      return value_at(x, source, {100});
    });
  }
}

TEST_P(GeneralApply, ConcatAndGather) {
  const Operand a = draw(UInt8, {3, 2}, 9);
  const Operand b = draw(Int8, {3, 5}, -4);
  expect(op::Concat{1}, {a, b}, {3, 7}, [&](int64_t i) {
    return i % 7 < 2 ? values_of(a)[i / 7 * 2 + i % 7] : values_of(b)[i / 7 * 5 + i % 7 - 2];
  });
  expect(op::Gather{0}, {b, integers(Int64, {-1, 0, 0, 1})}, {4, 5},
         [&](int64_t i) { return values_of(b)[Integers{2, 0, 0, 1}[i / 5] * 5 + i % 5]; });
  EXPECT_FALSE(stored(op::Gather{0}, {reals(Float32, {1}), integers(Int64, {1})}, Float32));
}

TEST_P(GeneralApply, ReducesAnyAxes) {
  const Shape from{3, 10, 2, 530};
  for (const auto& axes :
       std::vector<std::vector<int>>{{}, {0}, {1}, {3}, {0, 2}, {1, 2}, {0, 1, 3}}) {
    const Operand x = draw(axes.size() == 1 ? UInt8 : Int32, from, 100);
    Shape shape = from;
    for (const int axis : axes) shape[axis] = 1;
    Integers sums(element_count(shape));
    Integers maxima(sums.size(), INT64_MIN);
    for (int64_t i = 0; const int64_t value : values_of(x)) {
      const int64_t at = broadcast_index(i++, shape, from);
      sums[at] += value;
      maxima[at] = std::max(maxima[at], value);
    }
    expect(op::Reduce{op::Reduce::Sum, axes}, {x}, shape, [&](int64_t i) { return sums[i]; });
    expect(op::Reduce{op::Reduce::Max, axes}, {x}, shape, [&](int64_t i) { return maxima[i]; });
  }
}

// Calls visit(tap, position) for the taps of the window at `at` that lie within a plane of `sizes`.
void for_each_tap(const op::Window& window, const Shape& at, const Shape& sizes,
                  const std::function<void(int64_t, int64_t)>& visit) {
  for (int64_t tap = 0; tap < window[0].size * window[1].size; ++tap) {
    const int64_t y =
        at[2] * window[0].stride + tap / window[1].size * window[0].dilation - window[0].pad_begin;
    const int64_t x =
        at[3] * window[1].stride + tap % window[1].size * window[1].dilation - window[1].pad_begin;
    if (y >= 0 && y < sizes[2] && x >= 0 && x < sizes[3]) visit(tap, y * sizes[3] + x);
  }
}

const op::Window kWindow{{3, 2, 1, 1, 1}, {2, 1, 2, 1, 0}};

TEST_P(GeneralApply, Pools) {
  const Shape from{2, 3, 7, 6};
  const Shape shape{2, 3, 4, 5};
  const Operand x = draw(Int4, from, 2);
  const Integers values = values_of(x);
  const auto sum_and_best = [&](int64_t i) {
    std::pair<int64_t, int64_t> result{0, -1};
    for_each_tap(kWindow, coordinates_of(i, shape), from, [&](int64_t, int64_t position) {
      const int64_t at = i / 20 * 42 + position;
      result.first += values[at];
      if (result.second < 0 || values[at] > values[result.second]) result.second = at;
    });
    return result;
  };
  const auto best = [&](int64_t i) { return sum_and_best(i).second; };
  expect(op::Pool{op::Pool::Sum, kWindow}, {x}, shape,
         [&](int64_t i) { return sum_and_best(i).first; });
  expect(op::Pool{op::Pool::Max, kWindow}, {x}, shape, [&](int64_t i) { return values[best(i)]; });
  expect(op::Pool{op::Pool::MaxIndex, kWindow}, {x}, shape, best);
  expect(op::Pool{op::Pool::MaxIndexColumnMajor, kWindow}, {x}, shape,
         [&](int64_t i) { return best(i) / 42 * 42 + best(i) % 6 * 7 + best(i) % 42 / 6; });
}

TEST_P(GeneralApply, GroupedConvolutionAndItsTranspose) {
  const Shape large{2, 4, 15, 12};
  const Shape small{2, 10, 8, 11};
  const Operand x = draw(UInt16, large, 30000);
  const Operand y = draw(Int16, small, 1);
  const Operand weights = draw(Int16, {10, 2, 3, 2}, -5);
  const Integers xs = values_of(x), ys = values_of(y), ws = values_of(weights);
  Integers forward(ys.size());
  Integers backward(xs.size());
  for (int64_t i = 0; i < std::ssize(ys); ++i) {
    const Shape at = coordinates_of(i, small);
    for (int64_t channel = 0; channel < 2; ++channel) {
      for_each_tap(kWindow, at, large, [&](int64_t tap, int64_t position) {
        const int64_t source = (at[0] * 4 + at[1] / 5 * 2 + channel) * 180 + position;
        forward[i] += xs[source] * ws[(at[1] * 2 + channel) * 6 + tap];
        backward[source] += ys[i] * ws[(at[1] * 2 + channel) * 6 + tap];
      });
    }
  }
  expect(op::Conv{kWindow, 2}, {x, weights}, small, [&](int64_t i) { return forward[i]; });
  expect(op::Conv{kWindow, 2, true}, {y, weights}, large, [&](int64_t i) { return backward[i]; });
}

TEST_P(GeneralApply, MatMulBroadcasts) {
  for (const auto& [rows, columns] : {std::pair<int64_t, int64_t>{5, 107}, {261, 3}}) {
    const Operand a = draw(Int32, {2, 1, rows, 3}, 3);
    const Operand b = draw(UInt16, {3, 3, columns}, 77);
    const Integers as = values_of(a), bs = values_of(b);
    const Shape shape{2, 3, rows, columns};
    expect(op::MatMul{}, {a, b}, shape, [&](int64_t i) {
      const Shape at = coordinates_of(i, shape);
      int64_t sum = 0;
      for (int64_t k = 0; k < 3; ++k) {
        sum += as[(at[0] * shape[2] + at[2]) * 3 + k] * bs[(at[1] * 3 + k) * shape[3] + at[3]];
      }
      return sum;
    });
  }
}

TEST_P(GeneralApply, TopKBreaksTiesByIndex) {
  const Operand x{Tensor::of_integers(UInt8, {4, 2}, {5, 1, 9, 1, 9, 0, 2, 1}), 1};
  const auto expect_top = [&](op::TopK op, const Integers& values) {
    expect(op, {x}, {op.count, 2}, [&](int64_t i) { return values[i]; });
  };
  expect_top({op::TopK::Indices, 0, 3}, {1, 0, 2, 1, 0, 3});
  expect_top({op::TopK::Indices, 0, 1}, {1, 0});
  expect_top({op::TopK::Indices, 0, 1, true, true}, {2, 3});
  expect_top({op::TopK::Values, 0, 2, false}, {1, -1, 4, 0});
}

TEST_P(GeneralApply, StoredIntegersWrapAndTruncate) {
  const auto binary = [&](op::Binary::Kind kind, DataType type, const Integers& a,
                          const Integers& b) {
    return stored(op::Binary{kind}, {integers(type, a), integers(type, b)}, type);
  };
  EXPECT_EQ(binary(op::Binary::Add, Int8, {127, -128}, {1, -1}), (Reals{-128, 127}));
  EXPECT_EQ(binary(op::Binary::Add, Int4, {7}, {2}), Reals{-7});
  EXPECT_EQ(binary(op::Binary::Mul, Int32, {INT32_MAX}, {INT32_MAX}), Reals{1});
  EXPECT_EQ(binary(op::Binary::Sub, Int64, {INT64_MAX}, {INT64_MAX - 1}), Reals{1});
  EXPECT_EQ(binary(op::Binary::Div, Int32, {-7, 7}, {2, -2}), (Reals{-3, -3}));
  EXPECT_FALSE(binary(op::Binary::Div, Int32, {1}, {0}));
  EXPECT_FALSE(binary(op::Binary::Div, Int64, {INT64_MIN}, {-1}));
}

TEST_P(GeneralApply, CastsRoundOnce) {
  const auto cast = [&](const Operand& x, DataType to) { return stored(op::Cast{}, {x}, to); };
  EXPECT_EQ(cast(reals(Float64, {1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40, 0x1.8p-24, 65519.9, -65520}),
                 Float16),
            (Reals{1, 1 + 0x1p-10, 0x1p-23, 65504, -INFINITY}));
  EXPECT_EQ(cast(integers(Int32, {(1 << 30) + (1 << 22) + 1}), BFloat16), Reals{0x1.02p30});
  EXPECT_EQ(cast(integers(Int64, {(1LL << 50) + (1 << 26) + 1}), Float32), Reals{0x1.000002p50});
  EXPECT_EQ(cast(integers(UInt32, {UINT32_MAX, (1 << 24) + 1}), Float32), (Reals{0x1p32, 0x1p24}));
  EXPECT_EQ(cast(reals(Float32, {-0.9F, 255.9F}), UInt8), (Reals{0, 255}));
  EXPECT_EQ(cast(reals(Float32, {-0.0, 0.25}), Bool), (Reals{0, 1}));
  EXPECT_FALSE(cast(reals(Float32, {256}), UInt8));
  EXPECT_FALSE(cast(reals(Float32, {1, NAN}), Int32));
}

TEST_P(GeneralApply, EveryHalfSurvivesARoundTrip) {
  for (const DataType type : {Float16, BFloat16}) {
    Tensor all(type, {1 << 16});
    std::iota(all.elements<uint16_t>().begin(), all.elements<uint16_t>().end(), 0);
    const Reals expected = all.reals();
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    EXPECT_TRUE(std::ranges::equal(*stored(op::Cast{}, {{all}}, Float32), expected, same));
    EXPECT_TRUE(
        std::ranges::equal(*stored(op::Cast{}, {reals(Float64, expected)}, type), expected, same));
  }
}

TEST_P(GeneralApply, StoredFloatsFollowIeee) {
  EXPECT_EQ(stored(op::Binary{op::Binary::Add},
                   {reals(Float16, {2048, 2050, 65504}), reals(Float16, {1, 1, 16})}, Float16),
            (Reals{2048, 2052, INFINITY}));
  EXPECT_EQ(stored(op::Unary{op::Unary::Reciprocal}, {reals(Float32, {-0.0, 3})}, Float32),
            (Reals{-INFINITY, 1 / 3.0F}));
  EXPECT_EQ(stored(op::Binary{op::Binary::GreaterOrEqual},
                   {reals(Float32, {NAN, 1}), reals(Float32, {1})}, Bool),
            (Reals{0, 1}));
  EXPECT_FALSE(stored(op::Binary{op::Binary::Max}, {reals(Float32, {1, NAN}), reals(Float32, {1})},
                      Float32));
}

TEST_P(GeneralApply, QuantizeRoundsTheQuotientFirst) {
  const std::vector<Operand> near_a_tie{reals(Float32, {2.5005F, -INFINITY}), reals(Float32, {1}),
                                        integers(Int8, {1})};
  EXPECT_EQ(stored(op::Quantize{}, near_a_tie, Int8), (Reals{4, -128}));
  EXPECT_EQ(stored(op::Quantize{{}, Float16}, near_a_tie, Int8), (Reals{3, -128}));
  EXPECT_EQ(
      stored(op::Quantize{{0, 2}},
             {integers(Int32, {5, 7, 10}), reals(Float32, {2, -4}), integers(Int4, {0, 1})}, Int4),
      (Reals{2, 4, -1}));
  EXPECT_FALSE(stored(op::Quantize{}, {reals(Float32, {NAN}), near_a_tie[1], near_a_tie[2]}, Int8));
  EXPECT_FALSE(stored(op::Quantize{}, {near_a_tie[0], reals(Float32, {0}), near_a_tie[2]}, Int8));
}

TEST(DynamicParameters, FollowFromTheExtremes) {
  const plan::Step scale{plan::Apply{op::DynamicParameter{op::DynamicParameter::Scale}},
                         {},
                         {},
                         plan::Domain::Stored,
                         {},
                         Float32};
  const plan::Step zero_point{plan::Apply{op::DynamicParameter{op::DynamicParameter::ZeroPoint}},
                              {},
                              {},
                              plan::Domain::Stored,
                              {},
                              UInt8};
  EXPECT_EQ(dynamic_parameter(scale, {-3, 2})->codes.reals(), Reals{5 / 255.0F});
  EXPECT_EQ(dynamic_parameter(zero_point, {-3, 2})->codes.reals(), Reals{153});
  EXPECT_EQ(dynamic_parameter(scale, {0, 0})->codes.reals(), Reals{1});
  EXPECT_FALSE(dynamic_parameter(scale, {1, INFINITY}));
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, GeneralApply, testing::ValuesIn(available_isas()),
                         [](const auto& info) { return std::string(name_of(info.param)); });

}  // namespace
}  // namespace exactq::engine::general
