// y = offset + the sum of scales[k] * input k.
#pragma once

#include <vector>

#include "oracle/cache.hpp"
#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

// Rationals that broadcast to the output, each converted when it is first needed.
template <class Number>
class Coefficients {
 public:
  Coefficients(const Array<Rational>& array, const Shape& output)
      : values_(array.values), map_(IndexMap::broadcast(array.shape, output)) {}

  const Number& operator()(int64_t index) {
    const int64_t place = map_(index);
    return converted_.get(place, [&] { return Number::of(values_[place]); });
  }

 private:
  std::span<const Rational> values_;
  IndexMap map_;
  Cache<Number> converted_;
};

template <class Number>
auto formula(const op::Affine& op, const Operands<Number>& in) {
  const Shape& shape = in.site.output().shape;
  std::vector<std::pair<Coefficients<Number>, Broadcast<Number>>> terms;
  terms.reserve(op.scales.size());
  for (int k = 0; k < in.site.input_count(); ++k) {
    terms.emplace_back(Coefficients<Number>(op.scales[k], shape), in.broadcast(k));
  }
  return [terms = std::move(terms),
          offset = Coefficients<Number>(op.offset, shape)](int64_t index) mutable {
    Number sum = offset(index);
    for (auto& [scale, x] : terms) sum = sum + scale(index) * x(index);
    return sum;
  };
}

}  // namespace exactq::oracle
