// The functions of two operands. Where ONNX is silent: Min and Max pass NaN on and put -0 below +0,
// Pow has the special cases of IEEE's pow, and an integer divided by zero has no meaning.
#pragma once

#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

template <class Number>
Number apply(op::Binary::Kind kind, const Number& a, const Number& b) {
  const auto is = [&](Order wanted, Order also_wanted) {
    return truth<Number>(compare(a, b),
                         [&](Order order) { return order == wanted || order == also_wanted; });
  };
  using enum op::Binary::Kind;
  switch (kind) {
    case Add:
      return a + b;
    case Sub:
      return a - b;
    case Mul:
      return a * b;
    case Div:
      return a / b;
    case Pow:
      return pow(a, b);
    case Min:
    case And:
      return min(a, b);
    case Max:
    case Or:
      return max(a, b);
    case Xor:
      return abs(a - b);
    case PRelu:
      return leaky(a, b);
    case Equal:
      return is(Order::Equal, Order::Equal);
    case Less:
      return is(Order::Less, Order::Less);
    case LessOrEqual:
      return is(Order::Less, Order::Equal);
    case Greater:
      return is(Order::Greater, Order::Greater);
    case GreaterOrEqual:
      return is(Order::Greater, Order::Equal);
  }
  __builtin_unreachable();
}

// A power of integers modulo 2^64, which is all that survives wrapping.
template <class Number>
Number wrapped_power(const Number& base, const Number& exponent) {
  const std::optional<uint64_t> base_bits = truncated_bits(base);
  const std::optional<uint64_t> exponent_bits = truncated_bits(exponent);
  if (!base_bits || !exponent_bits) return Number::unknown();
  uint64_t power = 1;
  for (uint64_t factor = *base_bits, rest = *exponent_bits; rest != 0; rest /= 2) {
    if (rest % 2 == 1) power *= factor;
    factor *= factor;
  }
  return Number::of_integer(power, true);
}

template <class Number>
auto formula(const op::Binary& op, const Operands<Number>& in) {
  const bool on_integers = is_integer(in.site.input(0).type) && is_integer(in.site.input(1).type);
  return [=, site = in.site, left = in.broadcast(0), right = in.broadcast(1)](int64_t index) {
    const Number a = left(index);
    const Number b = right(index);
    if (on_integers && op.kind == op::Binary::Div && sign_of(b) == Order::Equal) {
      site.has_no_meaning("an integer is divided by zero");
    }
    if (on_integers && op.kind == op::Binary::Pow) {
      if (sign_of(b) != Order::Less) return wrapped_power(a, b);
      if (sign_of(a) == Order::Equal) site.has_no_meaning("an integer is divided by zero");
    }
    return oracle::apply(op.kind, a, b);
  };
}

}  // namespace exactq::oracle
