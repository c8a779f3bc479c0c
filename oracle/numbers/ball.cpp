#include "oracle/numbers/ball.hpp"

namespace exactq::oracle {

using namespace ball;

Ball::Ball(Interval x) : Ball(x.low) {
  if (x.is_point() || x.is_unknown()) return;
  high = x.low / 2 + x.high / 2;
  radius = std::max(x.high - high, high - x.low) * kSlack;
}

Interval Ball::to_interval() const {
  if (is_point()) return Interval(high);
  const double reach = spread() * kSlack;
  return outward::widened(high - reach, high + reach);
}

// GMP truncates, so the second double misses the rest by less than 2^-104 of the first.
Ball Ball::of(const Rational& value) {
  const double first = value.get_d();
  if (!is_ordinary(first)) return Ball(Interval::of(value));
  const Rational rest = value - Rational(first);
  return rest == 0 ? Ball(first) : normalized(first, rest.get_d(), std::fabs(first) * 0x1p-103);
}

Ball ball::sum_by_intervals(const Ball& a, const Ball& b) {
  return Ball(a.to_interval() + b.to_interval());
}

Ball ball::product_by_intervals(const Ball& a, const Ball& b) {
  return Ball(a.to_interval() * b.to_interval());
}

// With q near the quotient and r = a - q b, a / b is q + r / b. Let c be r.high / b.high.
// (1) r / b - c is ((r - r.high) - c (b - b.high)) / b, and |b| is at least `least`.
// (2) Rounding c adds u |c|, and underflows add less than 2^-200 |q|.
Ball operator/(const Ball& a, const Ball& b) {
  const double quotient = a.high / b.high;
  const double least = std::fabs(b.high) - b.spread();
  if (is_ordinary(quotient) && is_ordinary(b.high) && least > b.spread()) {
    const Ball rest = a - Ball(quotient) * b;
    if (rest.is_point() && rest.high == 0) return Ball(quotient);
    const double correction = rest.high / b.high;
    const double radius = (rest.spread() + std::fabs(correction) * b.spread()) / least +
                          std::fabs(correction) * 0x1p-53 + std::fabs(quotient) * 0x1p-200;
    if (std::fabs(correction) + radius < kLimit) {
      return normalized(quotient, correction, radius * kSlack);
    }
  }
  return Ball(a.to_interval() / b.to_interval());
}

Ball max(const Ball& a, const Ball& b) {
  const Order order = compare(a, b);
  if (order == Order::Less || order == Order::Greater) return order == Order::Less ? b : a;
  return Ball(max(a.to_interval(), b.to_interval()));
}

Ball min(const Ball& a, const Ball& b) { return -max(-a, -b); }

// For any s > 0, sqrt(x) is s + (x - s^2) / (s + sqrt(x)). The last term is small, so an interval
// is close enough for its divisor.
Ball sqrt(const Ball& x) {
  const Interval coarse = sqrt(x.to_interval());
  if (coarse.is_point() || coarse.is_unknown() || !is_ordinary(x.high)) return Ball(coarse);
  const Ball root(std::sqrt(x.high));
  return root + (x - root * root) / (root + Ball(coarse));
}

Ball pow(const Ball& base, const Ball& exponent) {
  if (exponent.is_point() && exponent.high == 2) return base * base;
  if (exponent.is_point() && exponent.high == 0.5 && sign_of(base) == Order::Greater) {
    return sqrt(base);
  }
  return Ball(pow(base.to_interval(), exponent.to_interval()));
}

}  // namespace exactq::oracle
