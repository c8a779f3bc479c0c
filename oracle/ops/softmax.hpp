// With m the lane's maximum and s the lane's sum of exp(x - m):
//   y = exp(x - m) / s, or its logarithm, x - m - log(s).
// So -inf gives 0, while +inf, or a lane of -inf alone, gives inf - inf.
#pragma once

#include "oracle/cache.hpp"
#include "oracle/indexing/lanes.hpp"
#include "oracle/memo.hpp"
#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

template <class Number>
auto formula(const op::Softmax& op, const Operands<Number>& in) {
  using Totals = std::pair<Number, Number>;
  return [op, x = in[0], lanes = Lanes(in.site.shape(0), axis_range(op.first_axis, op.end_axis)),
          cache = Cache<Totals>(),
          memo = Memo<Number>(element_count(in.site.shape(0)))](int64_t index) mutable {
    const auto power = [&](const Number& exponent) {
      return memo(exponent, [](const Number& at) { return exp(at); });
    };
    const int64_t lane = lanes.lane_of(index);
    const auto& [maximum, normalizer] = cache.get(lane, [&] {
      Number largest(-INFINITY);
      lanes.for_each(lane, [&](int64_t member) { largest = max(largest, x->at(member)); });
      Number sum(0.0);
      lanes.for_each(lane, [&](int64_t member) { sum = sum + power(x->at(member) - largest); });
      return Totals(largest, op.logarithm ? log(sum) : sum);
    });
    const Number shifted = x->at(index) - maximum;
    return op.logarithm ? shifted - normalizer : power(shifted) / normalizer;
  };
}

}  // namespace exactq::oracle
