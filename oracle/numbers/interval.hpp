#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "graph/data_type.hpp"
#include "graph/rational.hpp"
#include "oracle/numbers/order.hpp"

namespace exactq::oracle {

// The quick number type; Exact has the same interface. It is one of
// - a point: exactly one double, which may be an infinity or a signed zero;
// - two finite doubles with the value between them;
// - unknown: any value, NaN included.
struct Interval {
  double low;
  double high;

  Interval() = default;
  explicit Interval(double point) : low(point), high(point) {}
  Interval(double from, double to) : low(from), high(to) {}

  static Interval unknown() { return Interval(std::numeric_limits<double>::quiet_NaN()); }
  static Interval between(double from, double to) {
    return to - from < INFINITY ? Interval(from, to) : unknown();
  }
  static Interval of(const Rational& value);
  static Interval of_integer(uint64_t bits, bool is_signed);
  static Interval pi();

  bool is_point() const { return low == high; }
  bool is_unknown() const { return std::isnan(low); }
};

namespace outward {

inline constexpr double kTiny = std::numeric_limits<double>::min();

// At least the gap from x to either neighbour, so it covers one rounding to nearest.
inline double margin(double x) { return std::fabs(x) * 0x1p-52 + kTiny; }
inline Interval widened(double low, double high) {
  return Interval::between(low - margin(low), high + margin(high));
}

// a + b - sum exactly, where sum is a + b rounded (Knuth's TwoSum).
inline double sum_error(double a, double b, double sum) {
  const double b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

inline int significant_bits(double x) {
  return 53 - std::countr_zero(std::bit_cast<uint64_t>(x) | uint64_t{1} << 52);
}
inline bool product_fits(double a, double b) {
  return significant_bits(a) + significant_bits(b) <= 53;
}

// Whether a result is clear of underflow and overflow.
inline bool is_moderate(double x) { return std::fabs(x) > 0x1p-1000 && std::fabs(x) < 0x1p1000; }

// Also true of a zero that comes from a zero operand. Zeros are frequent and unpredictable, so they
// must not take a branch of their own.
inline bool is_moderate_or_zero(double result, double operand) {
  const double magnitude = std::fabs(result);
  return int{magnitude > 0x1p-960} + int{operand == 0} > 0 && magnitude < 0x1p1000;
}

// Whether a quotient other than zero has few enough bits that it might be exact.
inline bool is_short_and_nonzero(double quotient, double divisor) {
  return significant_bits(quotient) + significant_bits(divisor) + 64 * int{quotient == 0} <= 53;
}

// Covers one rounding of ends that are moderate or zero. A zero keeps its sign.
inline Interval around(double low, double high, bool is_exact) {
  const double ratio = is_exact ? 0 : 0x1p-52;
  return {low - std::fabs(low) * ratio, -(-high - std::fabs(high) * ratio)};
}

// IEEE's maximum and minimum of two numbers: +0 counts as more than -0.
inline double larger(double a, double b) {
  return std::bit_cast<double>(std::bit_cast<uint64_t>(std::max(a, b)) &
                               std::bit_cast<uint64_t>(std::max(b, a)));
}
inline double smaller(double a, double b) {
  return std::bit_cast<double>(std::bit_cast<uint64_t>(std::min(a, b)) |
                               std::bit_cast<uint64_t>(std::min(b, a)));
}

// Ties to even. The sum has no bits left for a fraction.
inline double nearest_integer(double x) {
  const double shift = std::fabs(x) < 0x1p52 ? 0x1p52 : 0;
  return std::copysign((std::fabs(x) + shift) - shift, x);
}

// The operators in full. The inline ones below handle only the commonest cases themselves.
Interval unbounded_sum(Interval a, Interval b);
Interval product(Interval a, Interval b);
Interval quotient(Interval a, Interval b);

}  // namespace outward

inline Interval operator-(Interval x) { return {-x.high, -x.low}; }

inline Interval operator+(Interval a, Interval b) {
  using namespace outward;
  const double low = a.low + b.low;
  const double high = a.high + b.high;
  if (!(std::fabs(low) + std::fabs(high) < 0x1p1000)) return unbounded_sum(a, b);
  return {low - (sum_error(a.low, b.low, low) == 0 ? 0 : margin(low)),
          high - (sum_error(a.high, b.high, high) == 0 ? 0 : -margin(high))};
}

inline Interval operator-(Interval a, Interval b) { return a + -b; }

inline Interval operator*(Interval a, Interval b) {
  using namespace outward;
  const double point = a.low * b.low;
  if (!a.is_point() || !b.is_point() || !is_moderate_or_zero(point, a.low)) return product(a, b);
  return around(point, point, product_fits(a.low, b.low));
}

inline Interval operator/(Interval a, Interval b) {
  using namespace outward;
  const double low = a.low / b.low;
  const double high = a.high / b.low;
  if (!b.is_point() || !(b.low > 0) || !is_moderate_or_zero(low, a.low) ||
      !is_moderate_or_zero(high, a.high)) {
    return quotient(a, b);
  }
  // Most quotients are inexact or zero. Zero needs no help: a relative margin leaves it as it is.
  if (is_short_and_nonzero(low, b.low)) return quotient(a, b);
  return around(low, high, false);
}

inline Interval max(Interval a, Interval b) {
  if (std::isunordered(a.low, b.low)) return Interval::unknown();
  return {outward::larger(a.low, b.low), outward::larger(a.high, b.high)};
}

inline Interval min(Interval a, Interval b) {
  if (std::isunordered(a.low, b.low)) return Interval::unknown();
  return {outward::smaller(a.low, b.low), outward::smaller(a.high, b.high)};
}

// Either of two finite values, or any between.
inline Interval hull(Interval lower, Interval upper) {
  return Interval::between(lower.low, upper.high);
}

inline Interval abs(Interval x) { return max(max(x, -x), Interval(0.0)); }

inline Order compare(Interval a, Interval b) {
  if (a.high < b.low) return Order::Less;
  if (a.low > b.high) return Order::Greater;
  return a.is_point() && b.is_point() ? Order::Equal : Order::Unknown;
}

inline Order sign_of(Interval x) { return compare(x, Interval(0.0)); }
inline bool is_nan(Interval) { return false; }  // A NaN is held as unknown.
inline Interval without_negative_zero(Interval x) { return {x.low + 0.0, x.high + 0.0}; }

inline Interval round_to_integer(Interval x) {
  return {outward::nearest_integer(x.low), outward::nearest_integer(x.high)};
}

// The nearest integer in a range of at most 50 bits, ties to even.
inline std::optional<int64_t> round_within(Interval x, Range range) {
  const auto nearest = [&](double end) {
    // The integer lands in the low bits of the sum.
    constexpr double kShift = 0x1.8p52;
    const double within =
        std::min(std::max(end, static_cast<double>(range.low)), static_cast<double>(range.high));
    return std::bit_cast<int64_t>(within + kShift) - std::bit_cast<int64_t>(kShift);
  };
  if (x.is_unknown() || nearest(x.low) != nearest(x.high)) return std::nullopt;
  return nearest(x.low);
}

// The nearest value of the format, ties to even; an infinity if that is past the largest.
std::optional<double> round_to_format(Interval x, const FloatFormat& format);

// The low 64 bits of the integer part, in two's complement. Nothing unless x is finite.
inline std::optional<uint64_t> truncated_bits(Interval x) {
  if (!(x.low > -0x1p62 && x.high < 0x1p62)) return std::nullopt;
  const auto whole = static_cast<int64_t>(x.low);
  if (whole != static_cast<int64_t>(x.high)) return std::nullopt;
  return whole;
}

Interval sqrt(Interval x);
Interval exp(Interval x);
Interval log(Interval x);
Interval tanh(Interval x);
Interval erf(Interval x);
Interval erfc(Interval x);
Interval pow(Interval base, Interval exponent);

}  // namespace exactq::oracle
