// The functions of one operand, by ONNX's formulas with exact constants. An infinity goes through
// the formula like any other value, so Gelu and HardSwish of -inf are -inf * 0.
#pragma once

#include "oracle/memo.hpp"
#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

// 1 / (1 + e^-x), in the form whose exponential cannot overflow.
template <class Number>
Number sigmoid(const Number& x) {
  const Number one(1.0);
  if (sign_of(x) != Order::Less) return one / (one + exp(-x));
  const Number power = exp(x);
  return power / (one + power);
}

// x / 2 * (1 + erf(x / sqrt(2))), in the form that does not cancel in the lower tail.
template <class Number>
Number gelu(const Number& x) {
  return x * Number(0.5) * erfc(-x * sqrt(Number(0.5)));
}

// x / 2 * (1 + tanh(u)) = x * sigmoid(2 u), with u = sqrt(2 / pi) * (x + 0.044715 x^3).
template <class Number>
Number gelu_tanh(const Number& x) {
  const Number cubic = x + Number(44715.0) / Number(1e6) * square(x) * x;
  return x * sigmoid(sqrt(Number(8.0) / Number::pi()) * cubic);
}

template <class Number>
Number apply(const op::Unary& op, const Number& x) {
  using enum op::Unary::Kind;
  switch (op.kind) {
    case Neg:
      return -x;
    case Abs:
      return abs(x);
    case Relu:
      return max(x, Number(0.0));
    case LeakyRelu:
      return leaky(x, Number(op.alpha));
    case HardSigmoid:
      return clamp(Number(op.alpha) * x + Number(op.beta), Number(0.0), Number(1.0));
    case HardSwish:
      return x * clamp(x + Number(3.0), Number(0.0), Number(6.0)) / Number(6.0);
    case Reciprocal:
      return Number(1.0) / x;
    case Floor:
      return floor(x);
    case Ceil:
      return -floor(-x);
    case RoundEven:
      return round_to_integer(x);
    case Not:
      return Number(1.0) - x;
    case Sqrt:
      return sqrt(x);
    case Exp:
      return exp(x);
    case Log:
      return log(x);
    case Sigmoid:
      return sigmoid(x);
    case Tanh:
      return tanh(x);
    case Erf:
      return erf(x);
    case Gelu:
      return gelu(x);
    case GeluTanh:
      return gelu_tanh(x);
  }
  __builtin_unreachable();
}

template <class Number>
auto formula(const op::Unary& op, const Operands<Number>& in) {
  const bool is_costly = op.kind >= op::Unary::Exp;
  return [op, x = in[0], memo = Memo<Number>(is_costly ? element_count(in.site.shape(0)) : 0)](
             int64_t index) mutable {
    return memo(x->at(index), [&](const Number& at) { return oracle::apply(op, at); });
  };
}

}  // namespace exactq::oracle
