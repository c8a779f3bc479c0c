// y = the sum of the operands, with no rounding between additions.
#pragma once

#include <vector>

#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

template <class Number>
auto formula(const op::Sum&, const Operands<Number>& in) {
  std::vector<Broadcast<Number>> terms;
  terms.reserve(in.site.input_count());
  for (int k = 0; k < in.site.input_count(); ++k) terms.push_back(in.broadcast(k));
  return [terms = std::move(terms)](int64_t index) {
    Number sum(-0.0);  // Adding to this zero changes nothing, not even a zero's sign.
    for (const Broadcast<Number>& term : terms) sum = sum + term(index);
    return sum;
  };
}

}  // namespace exactq::oracle
