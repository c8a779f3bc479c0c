#include "oracle/float_error/operators.hpp"
#include "oracle/ops/normalize.hpp"
#include "oracle/ops/softmax.hpp"

namespace exactq::oracle {

namespace {

// It may be computed as x * factor + (bias - mean * factor).
Interval normalized(const FloatStep& in, Interval x, Interval mean, Interval variance,
                    Interval gain, Interval bias) {
  const Interval factor = gain / sqrt(variance);
  const double ratio =
      in.precision.of_sum(static_cast<double>(in.earlier_terms + 3 * kSpareRoundings));
  return in.precision.widen(
      (x - mean) * factor + bias, ratio,
      (magnitude_of(x) + magnitude_of(mean)) * magnitude_of(factor) + magnitude_of(bias));
}

}  // namespace

// An exponential above and a sum of them below. Rounding x - max moves exp by |x - max| roundings,
// and |x - max| is at most |log y|.
FloatResult bound(const op::Softmax& op, const FloatStep& in) {
  const Precision& precision = in.precision;
  const auto length =
      static_cast<double>(split_at(in.site.shape(0), op.first_axis, op.end_axis).length);
  const double of_sum = 2 * precision.of_functions() + precision.of_sum(2 * length);
  Ranges ranges = exactly(op, in);
  for (size_t i = 0; i < ranges.size(); ++i) {
    Interval& y = ranges[i];
    const double size = std::max(magnitude_of(y), 0x1p-1000);
    if (op.logarithm) {
      y = precision.widen(y, precision.of_functions(), size + magnitude_of(in[0][i]));
      y = precision.widen(y, of_sum, 1);
    } else {
      y = precision.widen(y, of_sum + precision.after(2 * std::fabs(std::log(size))), size);
    }
  }
  return {std::move(ranges)};
}

// The variance may be computed in one pass, as the mean square less the square of the mean.
FloatResult bound(const op::Normalize& op, const FloatStep& in) {
  const Lanes lanes(in.site.shape(0), op.axes);
  const auto length = static_cast<double>(lanes.length());
  const double ratio = in.precision.of_sum(length + kSpareRoundings);
  const auto statistics = [&](int64_t lane) {
    const auto mean_of = [&](auto term) {
      Interval sum(0.0);
      lanes.for_each(lane, [&](int64_t member) { sum = sum + term(in[0][member]); });
      return sum / Interval(length);
    };
    const Interval mean = mean_of(as_is);
    const Interval variance = mean_of([&](Interval x) { return square(x - mean); });
    const double squares = magnitude_of(mean_of(square<Interval>)) * length;
    return std::pair(in.precision.widen(mean, ratio, magnitude_of(mean_of(either_sign))),
                     in.precision.widen(variance, 3 * ratio / length, squares));
  };
  Cache<std::pair<Interval, Interval>> cache;
  return {each_element(
      in, [&, gain = broadcast_operand(in, 1), bias = broadcast_operand(in, 2)](int64_t i) {
        const int64_t lane = lanes.lane_of(i);
        const auto [mean, variance] = cache.get(lane, [&] { return statistics(lane); });
        return normalized(in, in[0][i], mean, variance + Interval(op.epsilon), gain(i), bias(i));
      })};
}

FloatResult bound(const op::BatchNormalize& op, const FloatStep& in) {
  const auto element = [&, gain = broadcast_operand(in, 1), bias = broadcast_operand(in, 2),
                        mean = broadcast_operand(in, 3),
                        variance = broadcast_operand(in, 4)](int64_t i) {
    return normalized(in, in[0][i], mean(i), variance(i) + Interval(op.epsilon), gain(i), bias(i));
  };
  return {each_element(in, element), in.earlier_terms};
}

}  // namespace exactq::oracle
