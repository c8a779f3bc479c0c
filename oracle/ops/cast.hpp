// Round and Cast: y = x, which Destination then rounds to the output's type. Cast to bool is
// x != 0. Round to an integer type takes the nearest integer, where Cast truncates.
#pragma once

#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

template <class Number>
auto formula(const op::Round&, const Operands<Number>& in) {
  return [x = in[0], to_integer = is_integer(in.site.output().type)](int64_t index) {
    return to_integer ? round_to_integer(x->at(index)) : x->at(index);
  };
}

template <class Number>
auto formula(const op::Cast&, const Operands<Number>& in) {
  return [x = in[0], to_bool = in.site.output().type == DataType::Bool](int64_t index) {
    if (!to_bool) return x->at(index);
    return truth<Number>(sign_of(x->at(index)), [](Order sign) { return sign != Order::Equal; });
  };
}

}  // namespace exactq::oracle
