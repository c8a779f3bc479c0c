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
  if (a.is_point() && b.is_point()) {
    const double point = a.low * b.low;
    const bool is_zero = std::min(std::fabs(a.low), std::fabs(b.low)) == 0;
    // Zeros are frequent and unpredictable, so they take the same branch as other numbers.
    if (is_moderate(point + static_cast<double>(is_zero))) {
      const double slack = product_fits(a.low, b.low) ? 0 : std::fabs(point) * 0x1p-52;
      return {point - slack, -(-point - slack)};
    }
  }
  return product(a, b);
}

inline Interval operator/(Interval a, Interval b) {
  using namespace outward;
  if (b.is_point() && b.low > 0) {
    const double low = a.low / b.low;
    const double high = a.high / b.low;
    if (is_moderate(low) && is_moderate(high) && !(a.is_point() && product_fits(low, b.low))) {
      return {low - margin(low), high + margin(high)};
    }
  }
  return quotient(a, b);
}

inline Interval max(Interval a, Interval b) {
  if (std::isunordered(a.low, b.low)) return Interval::unknown();
  return {outward::larger(a.low, b.low), outward::larger(a.high, b.high)};
}

inline Interval min(Interval a, Interval b) {
  if (std::isunordered(a.low, b.low)) return Interval::unknown();
  return {outward::smaller(a.low, b.low), outward::smaller(a.high, b.high)};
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
