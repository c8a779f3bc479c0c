// The sum, mean, maximum or minimum over some axes. Of no elements they are 0, 0 / 0, -inf and inf.
// The maximum and minimum pass NaN on, and the mean of integers is truncated.
#pragma once

#include "oracle/filters/codes.hpp"
#include "oracle/indexing/lanes.hpp"
#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

// Reductions of a node's first operand. `for_each` calls its argument with each index to take.
template <class Number>
class Reducer {
 public:
  explicit Reducer(const Operands<Number>& in)
      : x_(in[0]), codes_(in.filtered ? Codes::of(in.site, 0) : nullptr) {}

  Number sum(auto for_each) const {
    if (codes_) {
      CodeSum<Number> sum;
      for_each([&](int64_t index) { sum.add(codes_->at(index)); });
      return sum.total();
    }
    return fold(for_each, 0, [](const Number& a, const Number& b) { return a + b; });
  }

  Number maximum(auto for_each) const {
    return fold(for_each, -INFINITY, [](const Number& a, const Number& b) { return max(a, b); });
  }

  Number minimum(auto for_each) const {
    return fold(for_each, INFINITY, [](const Number& a, const Number& b) { return min(a, b); });
  }

 private:
  Number fold(auto for_each, double initial, auto combine) const {
    Number result(initial);
    for_each([&](int64_t index) { result = combine(result, x_->at(index)); });
    return result;
  }

  Source<Number>* x_;
  std::unique_ptr<Codes> codes_;
};

template <class Number>
Number divided(const Number& sum, int64_t count) {
  return sum / Number::of_integer(count, true);
}

template <class Number>
auto formula(const op::Reduce& op, const Operands<Number>& in) {
  return [kind = op.kind, x = Reducer<Number>(in),
          lanes = Lanes(in.site.shape(0), op.axes)](int64_t index) {
    const auto lane = [&](auto visit) { lanes.for_each(index, visit); };
    if (kind == op::Reduce::Max) return x.maximum(lane);
    if (kind == op::Reduce::Min) return x.minimum(lane);
    return kind == op::Reduce::Sum ? x.sum(lane) : divided(x.sum(lane), lanes.length());
  };
}

}  // namespace exactq::oracle
