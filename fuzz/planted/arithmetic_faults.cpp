#include <cmath>

#include "fuzz/planted/faults.hpp"

// These stand in for a plan's last step, if it is a Requantize. The engine computes its operands.
namespace exactq::fuzz::planted {
namespace {

using Channel = plan::Requantize::Channel;

// One element of the last step.
struct Element {
  const Channel& channel;
  std::vector<int64_t> operands;
  int64_t column;   // Its place on the last axis,
  int64_t columns;  // and the length of that.
  // If the first operand is a matrix product of bytes: the codes that it multiplied.
  std::vector<std::pair<int64_t, int64_t>> factors;
  bool is_unsigned_by_signed = false;

  Rational value() const {
    Rational sum = channel.offset;
    for (size_t i = 0; i < operands.size(); ++i)
      sum += channel.scales[i] * static_cast<long>(operands[i]);
    return sum;
  }
  // One accumulator and one multiplier, as after a product.
  bool is_accumulator() const { return operands.size() == 1 && channel.scales[0] != 0; }
};

// The code less the zero point, before it is clamped.
using Rounding = BigInt (*)(const Element&);

BigInt floor_of(const Rational& value) {
  BigInt result;
  mpz_fdiv_q(result.get_mpz_t(), value.get_num_mpz_t(), value.get_den_mpz_t());
  return result;
}

BigInt ties_upward(const Rational& value) { return floor_of(value + Rational(1, 2)); }

BigInt ties_to_even(const Rational& value) {
  const BigInt up = ties_upward(value);
  return up - value == Rational(1, 2) && up % 2 != 0 ? BigInt(up - 1) : up;
}

BigInt faithful(const Element& element) { return ties_to_even(element.value()); }

BigInt round_ties_away(const Element& element) {
  const Rational value = element.value();
  return sgn(value) * ties_upward(abs(value));
}

BigInt round_ties_upward(const Element& element) { return ties_upward(element.value()); }

BigInt add_zero_point_first(const Element& element) {
  const long zero_point = element.channel.zero_point;
  return ties_to_even(element.value() + zero_point) - zero_point;
}

// First to the last place of the multiplier's fraction, and then by its exponent.
BigInt round_twice(const Element& element) {
  if (!element.is_accumulator() || abs(element.channel.scales[0]) >= 1) return faithful(element);
  const Rational power(
      std::ldexp(1, std::min(-1 - std::ilogb(element.channel.scales[0].get_d()), 60)));
  return ties_to_even(ties_to_even(element.value() * power) / power);
}

BigInt use_float32_multiplier(const Element& element) {
  if (!element.is_accumulator()) return faithful(element);
  const Rational& multiplier = element.channel.scales[0];
  const auto rounded = static_cast<float>(multiplier.get_d());
  return std::isnormal(rounded) ? ties_to_even(element.value() / multiplier * rounded)
                                : faithful(element);
}

BigInt round_bias_to_accumulator(const Element& element) {
  if (!element.is_accumulator()) return faithful(element);
  const Rational& multiplier = element.channel.scales[0];
  return ties_to_even(ties_to_even(element.value() / multiplier) * multiplier);
}

BigInt wrap_accumulator(const Element& element) {
  if (!element.is_accumulator() || element.factors.empty()) return faithful(element);
  const Rational turn = element.channel.scales[0] * 0x1p32;
  const Rational value = element.value();
  return ties_to_even(value - ties_upward(value / turn) * turn);
}

BigInt avoid_lowest_code(const Element& element) {
  const BigInt code = faithful(element);
  const long lowest = -127 - element.channel.zero_point;
  return element.channel.clamp.low == -128 && code < lowest ? BigInt(lowest) : code;
}

BigInt saturate_pairs(const Element& original) {
  Element element = original;
  for (size_t k = 0; element.is_unsigned_by_signed && k + 1 < element.factors.size(); k += 2) {
    const auto product = [&](size_t i) {
      return element.factors[i].first * element.factors[i].second;
    };
    const int64_t pair = product(k) + product(k + 1);
    element.operands[0] += std::clamp<int64_t>(pair, INT16_MIN, INT16_MAX) - pair;
  }
  return faithful(element);
}

constexpr int64_t kLanes = 32;

BigInt drop_tail_of_sum(const Element& original) {
  Element element = original;
  const int64_t depth = std::ssize(element.factors);
  for (int64_t k = depth / kLanes * kLanes; k < depth && depth > kLanes; ++k)
    element.operands[0] -= element.factors[k].first * element.factors[k].second;
  return faithful(element);
}

BigInt drop_tail_of_row(const Element& element) {
  const bool is_tail =
      element.columns > kLanes && element.column >= element.columns / kLanes * kLanes;
  return is_tail ? BigInt(0) : faithful(element);
}

// The steps that `last` needs, as a plan of their own.
plan::Plan steps_for(const plan::Plan& whole, plan::Slot last) {
  std::vector<bool> needed(last + 1);
  needed[last] = true;
  for (plan::Slot slot = last; slot >= 0; --slot) {
    for (const plan::Slot operand : whole.steps[slot].operands)
      needed[operand] = needed[operand] || needed[slot];
  }
  plan::Plan part;
  std::vector<plan::Slot> renumbered(last + 1);
  for (plan::Slot slot = 0; slot <= last; ++slot) {
    if (!needed[slot]) continue;
    renumbered[slot] = static_cast<plan::Slot>(part.steps.size());
    for (plan::Slot& operand : part.steps.emplace_back(whole.steps[slot]).operands)
      operand = renumbered[operand];
  }
  return part;
}

class LastStep {
 public:
  LastStep(const Graph& graph, const Region& region, const plan::Plan& plan, const Tensors& tensors)
      : graph_(graph), region_(region), plan_(plan), tensors_(tensors), step_(plan.steps.back()) {
    for (const plan::Slot slot : step_.operands) operands_.push_back(value_of(slot));
    if (!step_.operands.empty()) find_factors(plan.steps[step_.operands[0]]);
  }

  Tensor run(Rounding rounding) const {
    Tensor codes(step_.type, step_.shape);
    for (int64_t i = 0; i < codes.size(); ++i) {
      const Element element = element_at(i);
      const BigInt code = rounding(element) + static_cast<long>(element.channel.zero_point);
      const Range clamp = element.channel.clamp;
      codes.set_integer(
          i, std::clamp<BigInt>(code, static_cast<long>(clamp.low), static_cast<long>(clamp.high))
                 .get_si());
    }
    return codes;
  }

 private:
  Tensor value_of(plan::Slot slot) const {
    if (Tensor leaf = leaf_at(slot)) return leaf;
    auto part = std::make_shared<plan::Plan>(steps_for(plan_, slot));
    Graph graph = graph_;
    graph.values[region_.output].shape = part->steps.back().shape;
    graph.values[region_.output].type = part->steps.back().type = DataType::Int64;
    return Program(graph, region_, part).make_engine(best_isa())->run_stage(0, tensors_);
  }

  Tensor leaf_at(plan::Slot slot) const {
    const plan::Action& action = plan_.steps[slot].action;
    if (const auto* read = std::get_if<plan::Read>(&action)) return tensors_[read->value];
    const auto* constant = std::get_if<plan::Constant>(&action);
    return constant != nullptr ? constant->value : Tensor();
  }

  Tensor codes_behind(plan::Slot slot) const {
    const plan::Step& step = plan_.steps[slot];
    const Tensor codes =
        leaf_at(std::holds_alternative<plan::Shift>(step.action) ? step.operands[0] : slot);
    return codes && bit_width(codes.type()) == 8 ? codes : Tensor();
  }

  void find_factors(const plan::Step& sums) {
    const auto* apply = std::get_if<plan::Apply>(&sums.action);
    if (apply == nullptr || !std::holds_alternative<op::MatMul>(apply->op) ||
        sums.shape != step_.shape)
      return;
    left_ = codes_behind(sums.operands[0]);
    right_ = codes_behind(sums.operands[1]);
  }

  Element element_at(int64_t index) const {
    const int64_t columns = step_.shape.empty() ? 1 : step_.shape.back();
    Element element{std::get<plan::Requantize>(step_.action).channels.at(index, step_.shape),
                    {},
                    index % columns,
                    columns};
    for (const Tensor& operand : operands_)
      element.operands.push_back(
          operand.integer_at(broadcast_index(index, operand.shape(), step_.shape)));
    if (!left_ || !right_ || right_.shape().size() != 2) return element;
    const int64_t depth = right_.shape()[0];
    for (int64_t k = 0; k < depth; ++k)
      element.factors.emplace_back(left_.integer_at(index / columns * depth + k),
                                   right_.integer_at(k * columns + element.column));
    element.is_unsigned_by_signed = !is_signed(left_.type()) && is_signed(right_.type());
    return element;
  }

  const Graph& graph_;
  const Region& region_;
  const plan::Plan& plan_;
  const Tensors& tensors_;
  const plan::Step& step_;
  std::vector<Tensor> operands_;
  Tensor left_;
  Tensor right_;
};

Fault miscomputing(std::string_view name, Rounding rounding, bool is_control = false) {
  const auto run = [rounding](Program& program, size_t region, const Tensors& tensors) {
    const std::shared_ptr<const plan::Plan> plan = program.lowered(region, tensors).plan;
    if (!plan || !std::holds_alternative<plan::Requantize>(plan->steps.back().action))
      return Tensor();
    return LastStep(program.graph(), program.regions()[region], *plan, tensors).run(rounding);
  };
  return {name, run, is_control};
}

}  // namespace

std::vector<Fault> arithmetic_faults() {
  return {
      miscomputing("each last step computed faithfully", faithful, true),
      miscomputing("ties away from zero", round_ties_away),
      miscomputing("ties upward", round_ties_upward),
      miscomputing("zero point added before rounding", add_zero_point_first),
      miscomputing("double rounding", round_twice),
      miscomputing("float32 multiplier", use_float32_multiplier),
      miscomputing("bias rounded to the accumulator's grid", round_bias_to_accumulator),
      miscomputing("accumulator wrapping at 32 bits", wrap_accumulator),
      miscomputing("int8 saturating at -127", avoid_lowest_code),
      miscomputing("saturating pair sum", saturate_pairs),
      miscomputing("vector tail of a sum dropped", drop_tail_of_sum),
      miscomputing("vector tail of a row dropped", drop_tail_of_row),
  };
}

}  // namespace exactq::fuzz::planted
