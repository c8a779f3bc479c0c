#pragma once

#include <gtest/gtest.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <cmath>
#include <random>

#include "engine/engine.hpp"

// Plans written by hand, for the engine's tests.
namespace exactq::engine::testing {

using Integers = std::vector<int64_t>;

// Seeded integers, a third of them at the ends of their range.
class Random {
 public:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(generator_() % static_cast<uint64_t>(high - low + 1));
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  Tensor tensor(DataType type, const Shape& shape) {
    const Range range = range_of(type);
    Integers values(element_count(shape));
    for (int64_t& value : values) {
      value = between(0, 2) == 0 ? one_of({range.low, range.high}) : between(range.low, range.high);
    }
    return Tensor::of_integers(type, shape, values);
  }

 private:
  std::mt19937_64 generator_;
};

// A slot, with the values that plain loops give it.
struct Known {
  plan::Slot slot;
  Shape shape;
  Integers values;

  int64_t at(int64_t index, const Shape& to) const {
    return values[broadcast_index(index, shape, to)];
  }
};

inline Rational fraction(int64_t numerator, int64_t denominator) {
  return Rational(numerator) / denominator;
}

inline int64_t requantized(const plan::Requantize::Channel& channel, const Integers& operands) {
  Rational value = channel.offset + Rational(1, 2);
  for (size_t i = 0; i < operands.size(); ++i) value += channel.scales[i] * operands[i];
  BigInt code;
  mpz_fdiv_q(code.get_mpz_t(), value.get_num_mpz_t(), value.get_den_mpz_t());
  if (value.get_den() == 1 && code % 2 != 0) --code;
  code += channel.zero_point;
  return std::clamp<BigInt>(code, channel.clamp.low, channel.clamp.high).get_si();
}

class RefusingHost : public Host {
 public:
  std::shared_ptr<const plan::Plan> plan_for(size_t, const Tensors&) override { return nullptr; }
  Tensor evaluate(size_t, const Tensors&) override { throw std::logic_error("evaluate"); }
  Tensor settle(size_t, const Tensors&, std::span<const int64_t>) override {
    throw std::logic_error("settle");
  }
};

// A graph of one stage. Each step's range is that of its known values, which is the tightest.
class PlanWriter {
 public:
  Graph graph;
  std::vector<Tensor> inputs;
  plan::Plan plan;

  Known add(plan::Action action, const std::vector<Known>& operands, Shape shape, Integers values) {
    plan::Step step{std::move(action), {}, shape};
    for (const Known& operand : operands) step.operands.push_back(operand.slot);
    if (!values.empty()) step.range = {std::ranges::min(values), std::ranges::max(values)};
    plan.steps.push_back(std::move(step));
    return {static_cast<plan::Slot>(plan.steps.size()) - 1, std::move(shape), std::move(values)};
  }

  Known read(const Tensor& tensor, bool is_constant = false) {
    const ValueId id = graph.add_value({.type = tensor.type(), .shape = tensor.shape()});
    region_.inputs.push_back(id);
    if (is_constant) {
      graph.values[id].constant = tensor;
    } else {
      graph.inputs.push_back(id);
      inputs.push_back(tensor);
    }
    const bool stored = is_float(tensor.type());
    Known known = add(plan::Read{id}, {}, tensor.shape(), stored ? Integers{} : tensor.integers());
    plan.steps.back().type = tensor.type();
    if (stored) plan.steps.back().domain = plan::Domain::Stored;
    return known;
  }

  Known shift(const Known& operand, const Array<int64_t>& amount) {
    Integers values = operand.values;
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] += amount.at(i, operand.shape);
    return add(plan::Shift{amount}, {operand}, operand.shape, values);
  }

  Known requantize(const std::vector<Known>& operands, const Shape& shape,
                   Array<plan::Requantize::Channel> channels, DataType precision) {
    for (plan::Requantize::Channel& channel : channels.values) {
      channel.estimate = estimate(channel, operands, precision);
    }
    Integers values(element_count(shape));
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      Integers terms;
      for (const Known& operand : operands) terms.push_back(operand.at(i, shape));
      values[i] = requantized(channels.at(i, shape), terms);
    }
    return add(plan::Requantize{std::move(channels), precision}, operands, shape, values);
  }

  Stage finish(DataType type) {
    plan.steps.back().type = type;
    region_.output = graph.add_value({.type = type, .shape = plan.steps.back().shape});
    graph.outputs = {region_.output};
    return {region_, std::make_shared<plan::Plan>(plan)};
  }

  // On every ISA, and twice, since the second run uses what the first has prepared.
  void expect(const Tensor& expected) {
    const Stage stage = finish(expected.type());
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 3);
    for (const Isa isa : available_isas()) {
      RefusingHost host;
      Engine engine(graph, {stage}, host, isa);
      for (const int thread_count : {1, 3}) {
        const Tensor actual =
            tbb::task_arena(thread_count).execute([&] { return engine.run(inputs).front(); });
        if (actual == expected) continue;
        ASSERT_EQ(actual.shape(), expected.shape());
        ASSERT_EQ(actual.reals(), expected.reals()) << name_of(isa) << ", " << thread_count;
      }
    }
  }

  void expect(const Known& last, DataType type) {
    expect(Tensor::of_integers(type, last.shape, last.values));
  }

 private:
  // Each term goes through a few roundings, none larger than an epsilon of the sum of magnitudes.
  plan::Requantize::Estimate estimate(const plan::Requantize::Channel& channel,
                                      const std::vector<Known>& operands, DataType precision) {
    const bool is_single = precision == DataType::Float32;
    const auto rounded = [&](const Rational& value) {
      return is_single ? static_cast<float>(value.get_d()) : value.get_d();
    };
    plan::Requantize::Estimate result{.offset = rounded(channel.offset)};
    double bound = std::abs(result.offset);
    for (size_t i = 0; i < operands.size(); ++i) {
      result.scales.push_back(rounded(channel.scales[i]));
      bound += std::abs(result.scales[i]) *
               static_cast<double>(plan.steps[operands[i].slot].range.magnitude());
    }
    const auto roundings = static_cast<double>(4 + operands.size());
    result.margin = std::min(0.5, roundings * bound * (is_single ? 0x1p-23 : 0x1p-52));
    return result;
  }

  Region region_;
};

// Channels that spread the operands over the type. Ties are common, or a hair away, or rare.
inline Array<plan::Requantize::Channel> random_channels(Random& random, const Shape& shape,
                                                        const std::vector<Known>& operands,
                                                        DataType type) {
  const Range range = range_of(type);
  const int64_t zero_point = random.between(range.low / 2, range.high / 2);
  const Range clamp{random.one_of({range.low, zero_point}), range.high - random.between(0, 1)};
  const int64_t base = random.one_of({1, 1, 3, 49, 1000003});
  const Rational hair = random.one_of<Rational>({0, 0, 0x1p-40, -0x1p-40, 0x1p-200});
  std::vector<plan::Requantize::Channel> channels(element_count(shape));
  for (plan::Requantize::Channel& channel : channels) {
    for (const Known& operand : operands) {
      int64_t largest = 1;
      for (const int64_t value : operand.values) largest = std::max(largest, std::abs(value));
      int64_t denominator = 2 * base;
      while (denominator * range.high < largest * base) denominator *= 2;
      channel.scales.push_back(fraction(random.between(-base, 2 * base), denominator));
    }
    channel.offset = fraction(random.between(-20, 20), 2) + hair;
    channel.zero_point = zero_point;
    channel.clamp = clamp;
  }
  return {shape, std::move(channels)};
}

}  // namespace exactq::engine::testing
