#include "oracle/numbers/interval.hpp"

#include <numbers>

namespace exactq::oracle {
namespace {

using namespace outward;

bool is_infinite(Interval x) { return std::isinf(x.low); }
bool is_zero(Interval x) { return x.low == 0 && x.high == 0; }
bool straddles_zero(Interval x) { return !x.is_point() && !(x.low > 0 || x.high < 0); }

// A product or quotient, from the rounded results at the four corners. Widening stops at zero
// where the operands' signs fix the result's.
template <class Operation>
Interval from_corners(Interval a, Interval b, Operation operation) {
  // With no branch on a sign, which would be mispredicted.
  const double p = operation(a.low, b.low);
  const double q = operation(a.low, b.high);
  const double r = operation(a.high, b.low);
  const double s = operation(a.high, b.high);
  const Interval result =
      widened(std::min(std::min(p, q), std::min(r, s)), std::max(std::max(p, q), std::max(r, s)));
  if (std::max(result.low, -result.high) > 0) return result;
  if ((a.low >= 0 && b.low >= 0) || (a.high <= 0 && b.high <= 0)) {
    return Interval::between(0, result.high);
  }
  if ((a.low >= 0 && b.high <= 0) || (a.high <= 0 && b.low >= 0)) {
    return Interval::between(result.low, 0);
  }
  return result;
}

// The C library's functions are taken to be within 256 units in the last place, and to underflow
// no sooner than 2^-1000.
Interval with_library_error(double low, double high) {
  const auto allowance = [](double x) { return std::fabs(x) * 0x1p-44 + 0x1p-1000; };
  return Interval::between(low - allowance(low), high + allowance(high));
}

// The C standard fixes the result at the infinities and at `exact_at`.
template <class Function>
Interval monotone(Interval x, Function function, double exact_at = 0) {
  const double first = function(x.low);
  if (x.is_point() && (x.low == exact_at || is_infinite(x))) return Interval(first);
  const double second = x.is_point() ? first : function(x.high);
  if (std::isunordered(first, second)) return Interval::unknown();
  return with_library_error(std::min(first, second), std::max(first, second));
}

Interval never_negative(Interval x) { return max(x, Interval(0.0)); }

Interval small_power(Interval base, int exponent) {
  if (exponent < 0) return Interval(1.0) / small_power(base, -exponent);
  if (exponent == 1) return base;
  if (exponent % 2 == 1) return base * small_power(base, exponent - 1);
  const Interval root = abs(small_power(base, exponent / 2));
  return root * root;
}

double nearest_in_format(double x, const FloatFormat& format) {
  if (format.precision == std::numeric_limits<float>::digits) return static_cast<float>(x);
  if (x == 0 || std::isinf(x)) return x;
  const int unit = std::max(std::ilogb(x), format.min_exponent) - (format.precision - 1);
  const double rounded = std::ldexp(nearest_integer(std::ldexp(x, -unit)), unit);
  return std::fabs(rounded) > format.max ? std::copysign(INFINITY, x) : rounded;
}

}  // namespace

Interval Interval::of(const Rational& value) {
  const double truncated = value.get_d();
  const bool is_double = is_moderate(truncated) && mpz_popcount(value.get_den_mpz_t()) == 1 &&
                         mpz_sizeinbase(value.get_num_mpz_t(), 2) <= 53;
  return is_double || value == 0 ? Interval(truncated) : widened(truncated, truncated);
}

Interval Interval::of_integer(uint64_t bits, bool is_signed) {
  const double rounded =
      is_signed ? static_cast<double>(static_cast<int64_t>(bits)) : static_cast<double>(bits);
  return std::fabs(rounded) < 0x1p53 ? Interval(rounded) : widened(rounded, rounded);
}

Interval Interval::pi() { return widened(std::numbers::pi, std::numbers::pi); }

Interval outward::unbounded_sum(Interval a, Interval b) {
  if (is_infinite(a) || is_infinite(b)) return Interval(a.low + b.low);
  return widened(a.low + b.low, a.high + b.high);
}

Interval outward::product(Interval a, Interval b) {
  if (a.is_unknown() || b.is_unknown()) return Interval::unknown();
  if (is_zero(a) || is_zero(b)) return Interval(a.low * b.low);
  if (is_infinite(a) || is_infinite(b)) {
    return straddles_zero(a) || straddles_zero(b) ? Interval::unknown() : Interval(a.low * b.low);
  }
  return from_corners(a, b, [](double x, double y) { return x * y; });
}

Interval outward::quotient(Interval a, Interval b) {
  if (a.is_unknown() || straddles_zero(b) || (is_zero(b) && straddles_zero(a))) {
    return Interval::unknown();
  }
  const double point = a.low / b.low;
  if (is_zero(a) || is_zero(b) || is_infinite(a) || is_infinite(b)) return Interval(point);
  if (a.is_point() && b.is_point() && is_moderate(a.low) && product_fits(point, b.low) &&
      point * b.low == a.low) {
    return Interval(point);
  }
  return from_corners(a, b, [](double x, double y) { return x / y; });
}

std::optional<double> round_to_format(Interval x, const FloatFormat& format) {
  if (x.is_unknown()) return std::nullopt;
  const double rounded = nearest_in_format(x.low, format);
  if (!x.is_point() && rounded != nearest_in_format(x.high, format)) return std::nullopt;
  // So near zero, the sign of the result is in doubt or subject to the rule on boundaries.
  if (rounded == 0 && x.low < 0 && x.high > -0x1p-250) return std::nullopt;
  return rounded;
}

Interval sqrt(Interval x) {
  const double root = std::sqrt(x.low);
  const bool is_square = is_moderate(x.low) && product_fits(root, root) && root * root == x.low;
  if (x.is_point() && (is_square || is_zero(x) || is_infinite(x))) return Interval(root);
  return never_negative(widened(root, std::sqrt(x.high)));
}

Interval exp(Interval x) {
  return never_negative(monotone(x, [](double at) { return std::exp(at); }));
}

Interval log(Interval x) {
  if (is_zero(x)) return Interval(-INFINITY);
  return monotone(x, [](double at) { return std::log(at); }, 1);
}

Interval tanh(Interval x) {
  return monotone(x, [](double at) { return std::tanh(at); });
}

Interval erf(Interval x) {
  return monotone(x, [](double at) { return std::erf(at); });
}

Interval erfc(Interval x) {
  return never_negative(monotone(x, [](double at) { return std::erfc(at); }));
}

Interval pow(Interval base, Interval exponent) {
  const double power = exponent.low;
  if (is_zero(exponent)) return Interval(1.0);
  if (exponent.is_point() && std::fabs(power) <= 64 && power == nearest_integer(power)) {
    return small_power(base, static_cast<int>(power));
  }
  if (base.low >= 0 && !is_zero(base)) return exp(exponent * log(base));
  if (is_zero(base) && exponent.is_point()) return Interval(std::pow(base.low, power));
  return Interval::unknown();
}

}  // namespace exactq::oracle
