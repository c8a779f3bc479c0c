#include "rewriter/export/steps.hpp"

namespace exactq::exporter {
namespace {

// |x|, given its sign as 1 or -1.
Integers magnitude(FragmentWriter& writer, const Integers& x, const Integers& sign) {
  Integers result = multiply(writer, x, sign);
  result.range = {0, x.range.magnitude()};
  return result;
}

Integers sign_of(FragmentWriter& writer, const Integers& x) {
  return choose(writer, is_less(writer, x, known(0)), known(-1), known(1));
}

// round_ties_to_even(n / 4d) = floor((n + 2d) / 8d) + floor((n + 6d - 1) / 8d), for d above zero.
Integers rounded_quarter(FragmentWriter& writer, const Integers& n, const Integers& d) {
  const auto times = [&](int64_t factor) { return multiply(writer, d, known(factor)); };
  const Integers divisor = times(8);
  return add(writer, divide_positive(writer, add(writer, n, times(2)), divisor),
             divide_positive(writer, add(writer, add(writer, n, times(6)), known(-1)), divisor));
}

}  // namespace

// Ties to even treats both signs alike, so the magnitudes are divided.
Integers divided(FragmentWriter& writer, const plan::Ratio& ratio,
                 const std::vector<Integers>& operands) {
  using Channel = plan::Ratio::Channel;
  const Integers dividend = add(writer, operands[0], operands[1]);
  const Integers dividend_sign = sign_of(writer, dividend);
  const Integers divisor_sign = sign_of(writer, operands[2]);
  const Integers divisor = magnitude(writer, operands[2], divisor_sign);
  const Integers finite = rounded_quarter(writer, magnitude(writer, dividend, dividend_sign),
                                          larger(writer, divisor, known(1)));
  // More than any code is from its zero point.
  const Integers infinite = known(INT32_MAX);
  Integers steps = choose(writer, is_less(writer, divisor, known(1)), infinite, finite);
  steps = multiply(writer, steps, multiply(writer, dividend_sign, divisor_sign));
  const Integers zero_points =
      known(map_arrays<int64_t>([](const Channel& c) { return c.zero_point; }, ratio.channels));
  return clamped(writer, add(writer, steps, zero_points),
                 map_arrays<Range>([](const Channel& c) { return c.clamp; }, ratio.channels));
}

}  // namespace exactq::exporter
