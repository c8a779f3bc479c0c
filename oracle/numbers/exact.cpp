#include "oracle/numbers/exact.hpp"

#include <cstdlib>

#include "oracle/numbers/enclosure.hpp"
#include "oracle/numbers/fraction.hpp"

namespace exactq::oracle {
namespace {

thread_local const Effort* current_effort = nullptr;

// MPFR keeps constants and spare integers for each thread, and a thread's end does not free them.
struct ThreadCaches {
  ~ThreadCaches() { mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE); }
};

std::shared_ptr<const Enclosure> enclosure_of(const Fraction& fraction) {
  auto result = std::make_shared<Enclosure>();
  mpfi_set_q(result->get(), fraction.get());
  return result;
}

// Beside a special value, any other number acts as 1 or -1 does.
double stand_in(const Exact& x, bool sign_matters) {
  if (x.special()) return *x.special();
  const Order sign = sign_of(x);
  if (sign == Order::Unknown && sign_matters) throw TooCoarse{};
  return sign == Order::Less ? -1 : 1;
}

Order strict_order(const Exact& a, const Exact& b) {
  if (a.fraction() && b.fraction()) {
    return order_of(a.fraction()->value.compare(b.fraction()->value), 0);
  }
  if (is_zero(b)) return sign_of(a);
  if (a.special() && b.special()) return order_of(*a.special(), *b.special());
  return sign_of(a - b);
}

Exact power_of_two(int exponent) {
  Fraction result{1};
  (exponent < 0 ? mpq_div_2exp : mpq_mul_2exp)(result.get(), result.get(), std::abs(exponent));
  return Exact(std::move(result));
}

}  // namespace

Effort::Effort(int precision, bool irrational)
    : precision_(precision), irrational_(irrational), outer_(current_effort) {
  thread_local const ThreadCaches caches;
  current_effort = this;
}
Effort::~Effort() { current_effort = outer_; }
int Effort::precision() { return current_effort->precision_; }
bool Effort::irrational() { return current_effort->irrational_; }

Exact::Exact(double value) : value_(value) {
  if (value == 0 || !std::isfinite(value)) return;
  auto fraction = std::make_shared<Fraction>();
  mpq_set_d(fraction->get(), value);
  value_ = std::move(fraction);
}

Exact::Exact(Fraction&& value) {
  if (value.bits() > Effort::fraction_bits()) {
    value_ = enclosure_of(value);
  } else if (!value.value.is_zero()) {
    value_ = std::make_shared<const Fraction>(std::move(value));
  }
}

Exact::Exact(std::shared_ptr<const Enclosure> enclosure) {
  if (mpfi_nan_p(enclosure->get())) throw TooCoarse{};
  const mpfr_srcptr low = enclosure->low();
  const bool is_point = mpfr_equal_p(low, enclosure->high());
  if (is_point && !mpfr_regular_p(low)) {
    value_ = mpfr_get_d(low, MPFR_RNDN);
  } else if (is_point && std::abs(mpfr_get_exp(low)) < Effort::precision()) {
    auto fraction = std::make_shared<Fraction>();
    mpfr_get_q(fraction->get(), low);
    value_ = std::move(fraction);
  } else {
    value_ = std::move(enclosure);
  }
}

Exact Exact::of(const Rational& value) { return Exact(Fraction{value.get_mpq_t()}); }

Exact Exact::of_integer(uint64_t bits, bool is_signed) {
  return Exact(is_signed ? Fraction{static_cast<int64_t>(bits)} : Fraction{bits});
}

Exact Exact::pi() { return enclose(mpfi_const_pi); }

std::shared_ptr<const Enclosure> Exact::enclosed() const {
  if (enclosure()) return std::get<std::shared_ptr<const Enclosure>>(value_);
  if (fraction()) return enclosure_of(*fraction());
  auto result = std::make_shared<Enclosure>();
  mpfr_set_d(result->low(), *special(), MPFR_RNDD);
  mpfr_set_d(result->high(), *special(), MPFR_RNDU);
  return result;
}

Interval Exact::to_interval() const {
  if (special()) return Interval(*special());
  const auto ends = enclosed();
  return Interval::between(mpfr_get_d(ends->low(), MPFR_RNDD), mpfr_get_d(ends->high(), MPFR_RNDU));
}

Exact operator-(const Exact& x) {
  if (x.special()) return Exact(-*x.special());
  return x.fraction() ? Exact(Fraction{-x.fraction()->value}) : enclose(mpfi_neg, x);
}

Exact operator+(const Exact& a, const Exact& b) {
  if (a.special() && b.special()) return Exact(*a.special() + *b.special());
  if (a.special()) return is_zero(a) ? b : a;
  if (b.special()) return is_zero(b) ? a : b;
  if (a.enclosure() || b.enclosure()) return enclose(mpfi_add, a, b);
  return Exact(Fraction{a.fraction()->value + b.fraction()->value});
}

Exact operator*(const Exact& a, const Exact& b) {
  if (a.special() || b.special()) {
    const bool is_infinite = std::isinf(a.special() ? *a.special() : *b.special());
    return Exact(stand_in(a, is_infinite) * stand_in(b, is_infinite));
  }
  if (a.enclosure() || b.enclosure()) return enclose(mpfi_mul, a, b);
  return Exact(Fraction{a.fraction()->value * b.fraction()->value});
}

Exact operator/(const Exact& a, const Exact& b) {
  if (a.special() || b.special()) {
    return Exact(stand_in(a, is_zero(b)) / stand_in(b, !is_nan(a)));
  }
  if (a.fraction() && b.fraction()) {
    return Exact(Fraction{a.fraction()->value / b.fraction()->value});
  }
  if (sign_of(b) == Order::Unknown) {
    // The divisor may be zero. If it cannot be negative, the quotient is still far to one side.
    if (sign_of(a) == Order::Unknown || mpfr_sgn(b.enclosure()->low()) < 0) throw TooCoarse{};
  }
  return enclose(mpfi_div, a, b);
}

Exact max(const Exact& a, const Exact& b) {
  switch (strict_order(a, b)) {
    case Order::Less:
      return b;
    case Order::Greater:
      return a;
    case Order::Equal:
      return is_zero(a) ? a + b : a;
    case Order::Unordered:
      return Exact(NAN);
    case Order::Unknown:
      break;
  }
  return enclose(
      [](mpfi_ptr result, mpfi_srcptr x, mpfi_srcptr y) {
        mpfr_max(&result->left, &x->left, &y->left, MPFR_RNDD);
        mpfr_max(&result->right, &x->right, &y->right, MPFR_RNDU);
      },
      a, b);
}

Exact min(const Exact& a, const Exact& b) {
  const Order order = strict_order(a, b);
  if (order == Order::Less) return a;
  return order == Order::Greater ? b : -max(-a, -b);
}

Exact hull(const Exact& lower, const Exact& upper) { return enclose(mpfi_union, lower, upper); }

Exact abs(const Exact& x) {
  if (x.special()) return Exact(std::fabs(*x.special()));
  if (x.enclosure()) return enclose(mpfi_abs, x);
  return sign_of(x) == Order::Less ? -x : x;
}

Order sign_of(const Exact& x) {
  if (x.special()) return order_of(*x.special(), 0);
  if (x.fraction()) return order_of(x.fraction()->value.sign(), 0);
  if (mpfr_sgn(x.enclosure()->low()) > 0) return Order::Greater;
  return mpfr_sgn(x.enclosure()->high()) < 0 ? Order::Less : Order::Unknown;
}

Order compare(const Exact& a, const Exact& b) {
  const Order strict = strict_order(a, b);
  if (!Effort::irrational() || !(a.enclosure() || b.enclosure())) return strict;
  const Exact distance = abs(a - b);
  if (distance.special()) return strict;

  const Exact tolerance = min(abs(a), abs(b)) * power_of_two(-52 - Effort::kBoundaryBits);
  const Order against_tolerance = strict_order(distance, tolerance);
  if (against_tolerance == Order::Greater) return strict;
  if (against_tolerance != Order::Unknown) return Order::Equal;
  // Around zero no relative tolerance is ever met, so the last place is a subnormal's.
  const Exact least_tolerance = power_of_two(-1074 - Effort::kBoundaryBits);
  return strict_order(distance, least_tolerance) == Order::Less ? Order::Equal : Order::Unknown;
}

std::optional<Exact> rational_power(const Exact& base, const Exact& exponent) {
  if (!base.fraction() || !exponent.fraction()) return std::nullopt;
  const Fraction& radicand = *base.fraction();
  const Whole power = abs(numerator(exponent.fraction()->value));
  const Whole degree = denominator(exponent.fraction()->value);
  if (degree > radicand.bits() || power * radicand.bits() > degree * Effort::fraction_bits()) {
    return std::nullopt;
  }
  Fraction result;
  const auto raise = [&](mpz_ptr to, mpz_srcptr from) {
    if (mpz_root(to, from, degree.convert_to<unsigned long>()) == 0) return false;
    mpz_pow_ui(to, to, power.convert_to<unsigned long>());
    return true;
  };
  if (!raise(mpq_numref(result.get()), mpq_numref(radicand.get())) ||
      !raise(mpq_denref(result.get()), mpq_denref(radicand.get()))) {
    return std::nullopt;
  }
  if (sign_of(exponent) == Order::Less) mpq_inv(result.get(), result.get());
  return Exact(std::move(result));
}

}  // namespace exactq::oracle
