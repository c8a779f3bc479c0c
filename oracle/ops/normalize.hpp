// y = (x - mean) / sqrt(variance + epsilon) * gain + bias. BatchNormalize is given the mean and the
// variance; Normalize takes the mean, and the mean square distance from it, over some axes.
#pragma once

#include "oracle/cache.hpp"
#include "oracle/ops/reduce.hpp"

namespace exactq::oracle {

template <class Number>
auto formula(const op::Normalize& op, const Operands<Number>& in) {
  using Statistics = std::pair<Number, Number>;
  return [epsilon = op.epsilon, x = in[0], gain = in.broadcast(1), bias = in.broadcast(2),
          reducer = Reducer<Number>(in), lanes = Lanes(in.site.shape(0), op.axes),
          cache = Cache<Statistics>()](int64_t index) mutable {
    const int64_t lane = lanes.lane_of(index);
    const auto& [mean, deviation] = cache.get(lane, [&] {
      const auto members = [&](auto visit) { lanes.for_each(lane, visit); };
      const Number centre = divided(reducer.sum(members), lanes.length());
      Number squares(0.0);
      members([&](int64_t member) { squares = squares + square(x->at(member) - centre); });
      return Statistics(centre, sqrt(divided(squares, lanes.length()) + Number(epsilon)));
    });
    return (x->at(index) - mean) / deviation * gain(index) + bias(index);
  };
}

template <class Number>
auto formula(const op::BatchNormalize& op, const Operands<Number>& in) {
  return [op, x = in.broadcast(0), gain = in.broadcast(1), bias = in.broadcast(2),
          mean = in.broadcast(3), variance = in.broadcast(4)](int64_t index) {
    const Number deviation = sqrt(variance(index) + Number(op.epsilon));
    return (x(index) - mean(index)) / deviation * gain(index) + bias(index);
  };
}

}  // namespace exactq::oracle
