#include <gtest/gtest.h>
#include <oneapi/tbb/task_arena.h>

#include <cmath>
#include <functional>
#include <numbers>
#include <random>

#include "engine/general/general.hpp"

namespace exactq::engine::general {
namespace {

using enum DataType;
using plan::Slot;
using Exact = long double;
using Formula = std::function<Exact(int64_t)>;

// A value in the plan that is being built, and its elements in long double.
struct Value {
  Slot slot;
  std::vector<Exact> exact;
  Exact operator[](int64_t index) const { return exact[index % exact.size()]; }
};

class Estimates : public testing::TestWithParam<Isa> {
 protected:
  Slot add(plan::Step step, Operand value = {}, bool is_constant = false) {
    plan.steps.push_back(std::move(step));
    constants.push_back(is_constant ? value : Operand{});
    slots.push_back(std::move(value));
    return static_cast<Slot>(slots.size()) - 1;
  }

  Slot enclose(const Operator& op, const std::vector<Slot>& operands, Shape shape = {}) {
    if (shape.empty()) shape = plan.steps[operands[0]].shape;
    return add({plan::Apply{op}, operands, shape, plan::Domain::Enclosure});
  }

  Value floats(const Shape& shape, const std::vector<double>& values, bool is_constant = true) {
    const Tensor tensor = Tensor::of_reals(Float32, shape, values);
    const std::vector<double> rounded = tensor.reals();
    return {add({plan::Read{}, {}, shape, plan::Domain::Stored}, {tensor}, is_constant),
            {rounded.begin(), rounded.end()}};
  }

  Value random_floats(const Shape& shape, double low, double high, bool is_constant = true) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) value = std::uniform_real_distribution(low, high)(random);
    return floats(shape, values, is_constant);
  }

  Value dequantized(const Operand& codes, const Rational& scale) {
    const Slot read = add({plan::Read{}, {}, codes.codes.shape()}, codes);
    Value value{enclose(op::Affine{{Array(scale)}, {}}, {read})};
    for (const int64_t code : codes.codes.integers()) {
      value.exact.push_back(Exact(code - codes.zero_point) * scale.get_num().get_d() /
                            scale.get_den().get_d());
    }
    return value;
  }

  Value random_codes(const Shape& shape, const Rational& scale, DataType type = Int8,
                     int64_t zero_point = 3) {
    std::vector<int64_t> codes(element_count(shape));
    std::uniform_int_distribution any(range_of(type).low, range_of(type).high);
    for (int64_t& code : codes) code = any(random);
    return dequantized({Tensor::of_integers(type, shape, codes), zero_point}, scale);
  }

  std::optional<Estimator::Result> finish(plan::Step last) {
    plan::Plan whole = plan;
    whole.steps.push_back(std::move(last));
    EXPECT_TRUE(Estimator::handles(whole));
    return Estimator(whole, constants, carried, workspace).run(slots);
  }

  std::optional<Estimator::Result> decide(Slot slot, DataType type, double scale = 1,
                                          int64_t zero_point = 0) {
    return finish({plan::Decide{Array(scale), Array(zero_point)},
                   {slot},
                   plan.steps[slot].shape,
                   is_float(type) ? plan::Domain::Stored : plan::Domain::Integer,
                   {},
                   type});
  }

  // Every decided element must be right, and at most one in a thousand open.
  void expect(Slot slot, const Formula& exact, DataType type = Float32, double scale = 1,
              int64_t zero_point = 0) {
    const auto result = decide(slot, type, scale, zero_point);
    ASSERT_TRUE(result) << "slot " << slot;
    EXPECT_LE(std::ssize(result->close_calls) * 1000, result->output.size()) << "slot " << slot;
    for (int64_t i = 0; i < result->output.size(); ++i) {
      const Exact expected = type == Float32
                                 ? static_cast<float>(exact(i))
                                 : std::clamp<Exact>(std::nearbyint(exact(i) / scale) + zero_point,
                                                     range_of(type).low, range_of(type).high);
      if (result->output.real_at(i) != expected &&
          !std::ranges::binary_search(result->close_calls, i)) {
        FAIL() << "slot " << slot << ", element " << i << ": " << result->output.real_at(i)
               << " for " << exact(i);
      }
    }
  }

  plan::Plan plan;
  std::vector<Operand> constants;
  std::vector<Operand> slots;
  Carried carried;
  Workspace workspace{GetParam()};
  std::mt19937_64 random{1};
};

Exact sum_over(int64_t count, const Formula& term) {
  Exact sum = 0;
  for (int64_t k = 0; k < count; ++k) sum += term(k);
  return sum;
}

TEST_P(Estimates, UnaryOperators) {
  using enum op::Unary::Kind;
  constexpr Exact kPi = std::numbers::pi_v<Exact>;
  const std::pair<op::Unary, Exact (*)(Exact)> cases[]{
      {{Neg}, [](Exact x) { return -x; }},
      {{Relu}, [](Exact x) { return std::max<Exact>(x, 0); }},
      {{LeakyRelu, -1.3F}, [](Exact x) { return x < 0 ? x * -1.3F : x; }},
      {{HardSigmoid, 0.2F, 0.5F}, [](Exact x) { return std::clamp<Exact>(x * 0.2F + 0.5F, 0, 1); }},
      {{HardSwish}, [](Exact x) { return x * std::clamp<Exact>(x / 6 + 0.5, 0, 1); }},
      {{Reciprocal}, [](Exact x) { return 1 / x; }},
      {{Floor}, [](Exact x) { return std::floor(x); }},
      {{Exp}, [](Exact x) { return std::exp(x); }},
      {{Tanh}, [](Exact x) { return std::tanh(x); }},
      {{Gelu}, [](Exact x) { return x * std::erfc(-x / std::sqrt(2.0L)) / 2; }},
      {{GeluTanh}, [](Exact x) {
         return x * (1 + std::tanh(std::sqrt(2 / kPi) * (x + 0.044715L * x * x * x))) / 2;
       }}};
  const Value x = random_codes({2003}, Rational(1, 9001), Int16);
  for (const auto& [op, exact] : cases) {
    expect(
        enclose(op, {x.slot}), [&, exact = exact](int64_t i) { return exact(x[i]); }, Int16,
        0.0013F, 5);
    plan.steps.pop_back(), constants.pop_back(), slots.pop_back();
  }
}

TEST_P(Estimates, BatchNormalizationThenSilu) {
  const Value x = random_codes({2, 3, 700}, Rational(1, 700000001), Int32);
  const Value gain = random_floats({3, 1}, -2, 2), bias = random_floats({3, 1}, -1, 1);
  const Value mean = random_floats({3, 1}, -1, 1), variance = random_floats({3, 1}, 0, 2);
  const Slot y =
      enclose(op::BatchNormalize{1e-5F}, {x.slot, gain.slot, bias.slot, mean.slot, variance.slot});
  const Slot silu =
      enclose(op::Binary{op::Binary::Mul}, {y, enclose(op::Unary{op::Unary::Sigmoid}, {y})});
  const auto exact = [&](int64_t i) {
    const int64_t c = i / 700;
    const Exact value = (x[i] - mean[c]) / std::sqrt(variance[c] + 1e-5F) * gain[c] + bias[c];
    return value / (1 + std::exp(-value));
  };
  expect(silu, exact);
  expect(silu, exact, UInt8, -0.02F, 200);
}

TEST_P(Estimates, ExactTiesGoToEven) {
  const Value x = random_codes({500}, Rational(0.1F));
  const Value y = random_codes({500}, Rational(0.1F) * 4);
  const Slot sum =
      enclose(op::Sum{}, {x.slot, enclose(op::Unary{op::Unary::Relu}, {y.slot}), x.slot});
  expect(sum, [&](int64_t i) { return 2 * x[i] + std::max<Exact>(y[i], 0); }, Int16, 4.0 * 0.1F, 1);
}

TEST_P(Estimates, AnInexactTieIsACloseCall) {
  const Value third = dequantized({Tensor::of_integers(Int8, {3}, {1, 3, 4})}, Rational(1, 3));
  EXPECT_EQ(decide(third.slot, Int8, 2)->close_calls, std::vector<int64_t>{1});
}

TEST_P(Estimates, Powers) {
  const Value base = random_floats({300}, 0.1, 9, false), exponent = random_floats({300}, -3, 3);
  const Value signed_base = random_codes({300}, Rational(1, 7));
  const op::Binary pow{op::Binary::Pow};
  expect(enclose(pow, {base.slot, exponent.slot}),
         [&](int64_t i) { return std::pow(base[i], exponent[i]); });
  for (const double whole : {0, 2, 3, 5}) {
    expect(enclose(pow, {signed_base.slot, floats({}, {whole}).slot}),
           [&](int64_t i) { return std::pow(signed_base[i], whole); });
  }
  EXPECT_FALSE(decide(enclose(pow, {signed_base.slot, exponent.slot}), Float32));
}

TEST_P(Estimates, Softmax) {
  for (const int64_t length : {1, 7, 128, 1001}) {
    for (const float scale : {0.013F, 0.9F, -0.05F}) {
      plan = {}, constants = {}, slots = {};
      const Value x =
          random_codes({4000 / length, length}, Rational(scale), length == 7 ? UInt8 : Int8);
      std::vector<Exact> sums(4000 / length);
      for (size_t i = 0; i < x.exact.size(); ++i) sums[i / length] += std::exp(x[i]);
      const auto exact = [&](int64_t i) { return std::exp(x[i]) / sums[i / length]; };
      const Slot softmax = enclose(op::Softmax{1, 2}, {x.slot});
      expect(softmax, exact, UInt8, 1 / 255.3F);
      expect(softmax, exact, Int8, 0.0001F, -128);
      expect(softmax, exact);
      expect(
          enclose(op::Softmax{1, 2, true}, {x.slot}), [&](int64_t i) { return std::log(exact(i)); },
          Int8, 0.07F, 127);
    }
  }
}

// The output scale is the float32 that puts an element nearest to a tie, where float cannot decide.
TEST_P(Estimates, SoftmaxBesideTies) {
  const Value x = random_codes({1, 37}, Rational(0.01F));
  const Exact sum = sum_over(37, [&](int64_t k) { return std::exp(x[k]); });
  const Slot softmax = enclose(op::Softmax{1, 2}, {x.slot});
  for (int i = 0; i < 250; ++i) {
    const auto scale = static_cast<float>(std::exp(x[i]) / sum / (i + 0.5));
    expect(softmax, [&](int64_t k) { return std::exp(x[k]) / sum; }, UInt8, scale);
  }
}

TEST_P(Estimates, MaskedSoftmax) {
  const Value x = random_codes({2, 3}, Rational(0.01F));
  const Value mask = floats({2, 3}, {0, -INFINITY, -3.4e38, -3.4e38, -3.4e38, -3.4e38});
  const auto result = decide(
      enclose(op::Softmax{1, 2}, {enclose(op::Binary{op::Binary::Add}, {x.slot, mask.slot})}),
      Float32);
  ASSERT_TRUE(result);
  EXPECT_EQ(std::vector<double>(
                {result->output.real_at(0), result->output.real_at(1), result->output.real_at(2)}),
            std::vector<double>({1, 0, 0}));
  EXPECT_EQ(result->close_calls, std::vector<int64_t>({3, 4, 5}));
}

TEST_P(Estimates, LayerAndInstanceNormalization) {
  for (const int64_t length : {1, 5, 384}) {
    for (const bool per_row : {false, true}) {
      plan = {}, constants = {}, slots = {};
      const Value x = random_codes({2, 3, length}, Rational(0.03F), per_row ? UInt8 : Int8);
      const Shape parameters = per_row ? Shape{3, 1} : Shape{length};
      const Value gain = random_floats(parameters, -2, 2), bias = random_floats(parameters, -1, 1);
      std::vector<Exact> exact;
      for (int64_t row = 0; row < 6; ++row) {
        const Exact mean =
            sum_over(length, [&](int64_t k) { return x[row * length + k]; }) / length;
        const auto centered = [&](int64_t k) { return x[row * length + k] - mean; };
        const Exact variance =
            sum_over(length, [&](int64_t k) { return centered(k) * centered(k); }) / length;
        for (int64_t k = 0; k < length; ++k) {
          exact.push_back(centered(k) / std::sqrt(variance + 0.01F) * gain[per_row ? row : k] +
                          bias[per_row ? row : k]);
        }
      }
      const Slot y = enclose(op::Normalize{{2}, 0.01F}, {x.slot, gain.slot, bias.slot});
      const auto at = [&](int64_t i) { return exact[i]; };
      expect(y, at);
      expect(y, at, UInt8, 0.02F, 131);
      for (int i = 0; i < 40 && length > 1; ++i) {
        expect(y, at, Int8, static_cast<float>(exact[i % exact.size()] / (3 * i + 0.5)), -1);
      }
    }
  }
}

TEST_P(Estimates, Products) {
  const Value a = random_codes({50, 21}, Rational(1, 7));
  const Value b = random_floats({50, 35}, -1, 1), c = random_floats({35}, -1, 1);
  expect(enclose(op::Gemm{0.3F, 2, true}, {a.slot, b.slot, c.slot}, {21, 35}), [&](int64_t i) {
    return 0.3F * sum_over(50, [&](int64_t k) { return a[k * 21 + i / 35] * b[k * 35 + i % 35]; }) +
           2 * c[i];
  });
  const Value x = random_floats({1, 1, 30}, -1, 1, false),
              weights = random_floats({35, 1, 3}, -1, 1);
  expect(
      enclose(op::Conv{{{3}}}, {x.slot, weights.slot, c.slot}, {1, 35, 28}),
      [&](int64_t i) {
        return sum_over(3, [&](int64_t k) { return x[i % 28 + k] * weights[i / 28 * 3 + k]; }) +
               c[i / 28];
      },
      Int16, 0.0001F);
}

TEST_P(Estimates, CancellationInAProductIsACloseCall) {
  const Value a = floats({1, 3}, {0x1p80, 1, -0x1p80}, false), b = floats({3, 1}, {1, 1, 1});
  EXPECT_EQ(decide(enclose(op::MatMul{}, {a.slot, b.slot}, {1, 1}), Float32)->close_calls.size(),
            1);
}

TEST_P(Estimates, PoolsResampleAndMovement) {
  const Value x = random_codes({1, 1, 4}, Rational(1, 7), Int32);
  const op::Window window{{2, 2, 1, 1, 1}};
  const auto of = [](const std::vector<Exact>& values) {
    return [=](int64_t i) { return values[i]; };
  };
  expect(enclose(op::Pool{op::Pool::Average, window}, {x.slot}, {1, 1, 3}),
         of({x[0], (x[1] + x[2]) / 2, x[3]}));
  expect(enclose(op::Pool{op::Pool::AverageWithPads, window}, {x.slot}, {1, 1, 3}),
         of({x[0] / 2, (x[1] + x[2]) / 2, x[3] / 2}));
  expect(enclose(op::Pool{op::Pool::Max, window}, {x.slot}, {1, 1, 3}),
         of({x[0], std::max(x[1], x[2]), x[3]}));
  expect(enclose(op::TopK{op::TopK::Values, 2}, {x.slot}, {1, 1, 1}),
         of({std::ranges::max(x.exact)}));
  const Value fill = floats({}, {9});
  const op::Resample resample{{{2, {{{0, Rational(1, 3)}, {3, Rational(2, 3)}}, {}, {{2, 1}}}}}};
  expect(enclose(resample, {x.slot, fill.slot}, {1, 1, 3}), of({(x[0] + 2 * x[3]) / 3, 9, x[2]}));
  const Slot moved = enclose(op::Move{{{3, op::Move::kFill}}}, {x.slot, fill.slot}, {1, 1, 2});
  expect(enclose(op::Concat{2}, {moved, x.slot}, {1, 1, 6}), of({x[3], 9, x[0], x[1], x[2], x[3]}));
}

TEST_P(Estimates, OrderIsOpenOnlyBetweenInexactEquals) {
  const Operand codes{Tensor::of_integers(Int8, {2, 3}, {1, 2, 2, 5, 4, 1})};
  const auto last = [&](const Operator& op, const std::vector<Slot>& operands, const Shape& shape,
                        DataType type) {
    return *finish({plan::Apply{op}, operands, shape, plan::Domain::Integer, {}, type});
  };
  const Value exact = dequantized(codes, Rational(0.1F)),
              inexact = dequantized(codes, Rational(1, 3));
  const op::TopK argmax{op::TopK::Indices, 1};
  EXPECT_EQ(last(argmax, {exact.slot}, {2, 1}, Int64).output.integers(),
            std::vector<int64_t>({1, 0}));
  EXPECT_EQ(last(argmax, {inexact.slot}, {2, 1}, Int64).close_calls, std::vector<int64_t>{0});
  const auto less =
      last(op::Binary{op::Binary::Less}, {exact.slot, floats({}, {0.2F}).slot}, {2, 3}, Bool);
  EXPECT_EQ(less.output.integers(), std::vector<int64_t>({1, 0, 0, 0, 0, 1}));
  EXPECT_TRUE(less.close_calls.empty());
  EXPECT_EQ(last(op::Binary{op::Binary::Equal}, {inexact.slot, inexact.slot}, {2, 3}, Bool)
                .close_calls.size(),
            6);
}

TEST_P(Estimates, InfinitiesSaturateButWideIntegersDoNot) {
  const Value x = floats({3}, {0, 1, INFINITY}, false);
  const Slot log = enclose(op::Unary{op::Unary::Log}, {x.slot});
  EXPECT_EQ(decide(log, Int8)->output.integers(), std::vector<int64_t>({-128, 0, 127}));
  EXPECT_FALSE(decide(log, Int32));
  EXPECT_FALSE(decide(log, Int8, 0));
  EXPECT_FALSE(decide(enclose(op::Reduce{op::Reduce::Sum, {0}}, {log}, {1}), Int8));
}

TEST_P(Estimates, AMeaninglessElementCountsThoughItIsDropped) {
  const Slot root = enclose(op::Unary{op::Unary::Sqrt}, {floats({2}, {4, -1}, false).slot});
  EXPECT_FALSE(decide(enclose(op::Move{{{0}}}, {root}, {1}), Float32));
}

TEST_P(Estimates, StoredZerosHaveSigns) {
  const Value x = floats({3}, {-0.0, 0, -4}, false);
  const Tensor swish = decide(enclose(op::Unary{op::Unary::HardSwish}, {x.slot}), Float32)->output;
  EXPECT_TRUE(swish == Tensor::of_reals(Float32, {3}, {-0.0, 0, -0.0}));
  EXPECT_EQ(decide(enclose(op::Sum{}, {x.slot, x.slot, x.slot}), Float32)->close_calls,
            std::vector<int64_t>({0, 1}));
  const Value one = dequantized({Tensor::of_integers(Int8, {3}, {1, 1, 1})}, 1);
  EXPECT_FALSE(decide(enclose(op::Binary{op::Binary::Div}, {one.slot, x.slot}), Int8));
}

TEST_P(Estimates, ThreadsChangeNothing) {
  const Slot softmax = enclose(op::Softmax{1, 2}, {random_codes({700, 200}, Rational(0.02F)).slot});
  for (const DataType type : {UInt8, Float32}) {
    const auto on = [&](int threads) {
      return *tbb::task_arena(threads).execute([&] { return decide(softmax, type, 0.0002F); });
    };
    const Estimator::Result one = on(1), two = on(2);
    EXPECT_EQ(one.close_calls, two.close_calls);
    EXPECT_TRUE(one.output == two.output);
  }
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, Estimates, testing::ValuesIn(available_isas()),
                         [](const auto& info) { return std::string(name_of(info.param)); });

}  // namespace
}  // namespace exactq::engine::general
