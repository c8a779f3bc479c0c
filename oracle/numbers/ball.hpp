#pragma once

#include "oracle/numbers/interval.hpp"

namespace exactq::oracle {

// The number type between Interval and Exact, with the same interface: a value within `radius` of
// high + low, where |low| <= u |high| and u is 2^-53. It keeps about 102 bits through + - * / and
// square roots. Any other operation, and any special or extreme value, goes through Interval.
struct Ball {
  double high;
  double low;
  double radius;

  Ball() = default;
  explicit Ball(double point) : high(point), low(0), radius(0) {}
  Ball(double first, double second, double spread) : high(first), low(second), radius(spread) {}
  explicit Ball(Interval x);

  static Ball unknown() { return Ball(Interval::unknown()); }
  static Ball of(const Rational& value);
  static Ball of_integer(uint64_t bits, bool is_signed) {
    return Ball(Interval::of_integer(bits, is_signed));
  }
  static Ball pi() { return Ball(Interval::pi()); }

  // At least the distance from `high` to the value, but for one rounding.
  double spread() const { return std::fabs(low) + radius; }
  bool is_point() const { return spread() == 0; }
  bool is_unknown() const { return std::isnan(high); }
  Interval to_interval() const;
};

namespace ball {

// Covers the roundings in a radius's own computation, and the factors of 1 + u that it leaves out.
inline constexpr double kSlack = 1 + 0x1p-48;
inline constexpr double kLimit = 0x1p400;

// An underflow costs far less than 2^-200 of a result in this range, and nothing overflows.
inline bool is_ordinary(double x) { return std::fabs(x) > 1 / kLimit && std::fabs(x) < kLimit; }

inline Ball normalized(double a, double b, double radius) {
  const double sum = a + b;
  return {sum, outward::sum_error(a, b, sum), radius};
}

Ball sum_by_intervals(const Ball& a, const Ball& b);
Ball product_by_intervals(const Ball& a, const Ball& b);

}  // namespace ball

inline Ball operator-(const Ball& x) { return {-x.high, -x.low, x.radius}; }

// Only `lows` and `rest` are rounded, each by at most u of itself. Doubling u covers an underflow
// in that bound, since a sum's error is 0 or at least 2^-1074.
inline Ball operator+(const Ball& a, const Ball& b) {
  using namespace ball;
  const Ball highs = normalized(a.high, b.high, 0);
  const double lows = a.low + b.low;
  const double rest = highs.low + lows;
  const double radius = a.radius + b.radius + (std::fabs(lows) + std::fabs(rest)) * 0x1p-52;
  if (!(std::fabs(a.high) + std::fabs(b.high) + radius < kLimit)) return sum_by_intervals(a, b);
  return a.is_point() && b.is_point() ? highs : normalized(highs.high, rest, radius * kSlack);
}

inline Ball operator-(const Ball& a, const Ball& b) { return a + -b; }

// In units of u^2 |product|: leaving out a.low * b.low costs 1, rounding the two cross terms 1
// each, their sum 2, and the last sum 3. That is 8, and 2^-102 is 16.
inline Ball operator*(const Ball& a, const Ball& b) {
  using namespace ball;
  const double product = a.high * b.high;
  const double radius = std::fabs(a.high) * b.radius + a.radius * (std::fabs(b.high) + b.radius);
  if (!is_ordinary(product) || !(radius < kLimit)) return product_by_intervals(a, b);
  const double error = std::fma(a.high, b.high, -product);
  if (a.is_point() && b.is_point()) return {product, error, 0};
  return normalized(product, error + (a.high * b.low + a.low * b.high),
                    (radius + std::fabs(product) * 0x1p-102) * kSlack);
}

Ball operator/(const Ball& a, const Ball& b);
Ball max(const Ball& a, const Ball& b);
Ball min(const Ball& a, const Ball& b);
Ball sqrt(const Ball& x);
Ball pow(const Ball& base, const Ball& exponent);

// Magnitudes are no further apart than the numbers.
inline Ball abs(const Ball& x) { return std::signbit(x.high) ? -x : x; }
inline bool is_nan(const Ball&) { return false; }  // A NaN is held as unknown.
inline Ball without_negative_zero(const Ball& x) { return {x.high + 0.0, x.low, x.radius}; }

inline Ball hull(const Ball& lower, const Ball& upper) {
  return Ball(hull(lower.to_interval(), upper.to_interval()));
}
inline Order compare(const Ball& a, const Ball& b) {
  return compare(a.to_interval(), b.to_interval());
}
inline Order sign_of(const Ball& x) { return sign_of(x.to_interval()); }
inline Ball round_to_integer(const Ball& x) { return Ball(round_to_integer(x.to_interval())); }
inline std::optional<int64_t> round_within(const Ball& x, Range range) {
  return round_within(x.to_interval(), range);
}
inline std::optional<double> round_to_format(const Ball& x, const FloatFormat& format) {
  return round_to_format(x.to_interval(), format);
}
inline std::optional<uint64_t> truncated_bits(const Ball& x) {
  return truncated_bits(x.to_interval());
}

inline Ball exp(const Ball& x) { return Ball(exp(x.to_interval())); }
inline Ball log(const Ball& x) { return Ball(log(x.to_interval())); }
inline Ball tanh(const Ball& x) { return Ball(tanh(x.to_interval())); }
inline Ball erf(const Ball& x) { return Ball(erf(x.to_interval())); }
inline Ball erfc(const Ball& x) { return Ball(erfc(x.to_interval())); }

}  // namespace exactq::oracle
