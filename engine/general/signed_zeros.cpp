#include "engine/general/signed_zeros.hpp"

#include <cmath>

#include "engine/general/chunks.hpp"

namespace exactq::engine::general {
namespace {

// Calls function(elements, the bits of -0) on a float tensor's bit patterns.
template <class Function>
auto with_bits(const Tensor& x, Function function) {
  if (element_size(x.type()) == 2) return function(x.elements<uint16_t>(), uint16_t{1 << 15});
  if (element_size(x.type()) == 4) return function(x.elements<uint32_t>(), uint32_t{1} << 31);
  return function(x.elements<uint64_t>(), uint64_t{1} << 63);
}

// With no early exit, the loop is vectorized.
template <class Bits>
bool contains(std::span<const Bits> all, Bits wanted) {
  Bits found = 0;
  for (const Bits bits : all) found |= bits == wanted ? 1 : 0;
  return found != 0;
}

bool has_negative_zero(const std::vector<plan::Slot>& among, const std::vector<Operand>& slots) {
  const auto has = [](auto bits, auto negative_zero) { return contains(bits, negative_zero); };
  return std::ranges::any_of(among, [&](plan::Slot slot) {
    const Tensor& x = slots[slot].codes;
    return is_float(x.type()) && bit_width(x.type()) >= 16 && with_bits(x, has);
  });
}

std::vector<int64_t> positive_zeros(const Tensor& x) {
  return with_bits(x, [](auto bits, auto) {
    std::vector<int64_t> positions;
    if (!contains(bits, {})) return positions;
    for (int64_t i = 0; i < std::ssize(bits); ++i) {
      if (bits[i] == 0) positions.push_back(i);
    }
    return positions;
  });
}

}  // namespace

// A sum starts from +0, so only a last multiplication makes -0 of operands that have none.
SignedZeros::Sign SignedZeros::sign_of_zeros(const Operator& op) {
  const Overloaded sign{
      [](const op::Affine&) { return Sign::Positive; },
      [](const op::Dequantize&) { return Sign::Positive; },
      [](const op::Softmax&) { return Sign::Positive; },
      [](const op::MatMul&) { return Sign::Positive; },
      [](const op::Normalize&) { return Sign::PositiveUnlessAddingNegativeZero; },
      [](const op::Unary& unary) {
        using enum op::Unary::Kind;
        if (unary.kind == HardSwish || unary.kind == Tanh || unary.kind == Erf)
          return Sign::OfOperand;
        const bool is_positive = unary.kind == Exp || unary.kind == Log || unary.kind == Sigmoid;
        return is_positive ? Sign::Positive : Sign::PositiveUnlessGivenNegativeZero;
      },
      [](const op::Gemm& gemm) {
        return gemm.alpha > 0 ? Sign::PositiveUnlessGivenNegativeZero : Sign::Unknown;
      },
      [](const op::Resample& resample) {
        return resample.cubic ? Sign::Unknown : Sign::PositiveUnlessGivenNegativeZero;
      },
      [](const auto&) { return Sign::PositiveUnlessGivenNegativeZero; }};
  return std::visit(sign, op);
}

SignedZeros::SignedZeros(const plan::Plan& plan) {
  const auto is_stored = [&](plan::Slot slot) {
    return plan.steps[slot].domain == plan::Domain::Stored;
  };
  for (const plan::Step& step : plan.steps) {
    const auto* apply = std::get_if<plan::Apply>(&step.action);
    const auto* binary = apply != nullptr ? std::get_if<op::Binary>(&apply->op) : nullptr;
    if (binary != nullptr && binary->kind == op::Binary::Div && is_stored(step.operands[1])) {
      divisors_.push_back(step.operands[1]);
    }
  }
  const plan::Step& last = plan.steps.back();
  const plan::Step& step = plan.steps[last.operands[0]];
  const auto is_real = [&](plan::Slot slot) {
    return plan.steps[slot].domain == plan::Domain::Enclosure;
  };
  if (is_float(last.type) && is_real(last.operands[0]) &&
      std::ranges::none_of(step.operands, is_real)) {
    sign_ = sign_of_zeros(std::get<plan::Apply>(step.action).op);
    operands_ = step.operands;
  }
}

bool SignedZeros::is_divisor(const std::vector<Operand>& slots) const {
  return has_negative_zero(divisors_, slots);
}

void SignedZeros::correct(const std::vector<Operand>& slots, Estimator::Result& result) const {
  if (sign_ == Sign::Positive) return;
  // The bias is the last operand, and is quicker to search than the result.
  if (sign_ == Sign::PositiveUnlessAddingNegativeZero &&
      !has_negative_zero({operands_.back()}, slots))
    return;
  const std::vector<int64_t> zeros = positive_zeros(result.output);
  if (sign_ == Sign::OfOperand) {
    for (const int64_t i : zeros) {
      result.output.set_real(i, std::copysign(0.0, slots[operands_[0]].codes.real_at(i)));
    }
  } else if (!zeros.empty() && (sign_ == Sign::Unknown || has_negative_zero(operands_, slots))) {
    std::vector<int64_t> all;
    std::ranges::set_union(result.close_calls, zeros, std::back_inserter(all));
    result.close_calls = std::move(all);
  }
}

}  // namespace exactq::engine::general
