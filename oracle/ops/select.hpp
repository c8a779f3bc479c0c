// Clip:  y = min(max(x, low), high), so `high` wins if it is below `low`.
// Where: y = condition ? a : b. Both must have a meaning.
#pragma once

#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

template <class Number>
auto formula(const op::Clip&, const Operands<Number>& in) {
  return [x = in[0], low = in[1], high = in[2]](int64_t index) {
    return clamp(x->at(index), low->at(0), high->at(0));
  };
}

template <class Number>
auto formula(const op::Where&, const Operands<Number>& in) {
  return [condition = in.broadcast(0), a = in.broadcast(1), b = in.broadcast(2)](int64_t index) {
    const Number if_true = a(index);
    const Number if_false = b(index);
    return sign_of(condition(index)) == Order::Equal ? if_false : if_true;
  };
}

}  // namespace exactq::oracle
