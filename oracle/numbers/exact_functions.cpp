// The irrational functions. MPFR rounds each end outward, and returns an exact result unchanged,
// so exp(0) and log(1) come back as fractions.
#include "oracle/numbers/enclosure.hpp"
#include "oracle/numbers/exact.hpp"

namespace exactq::oracle {
namespace {

using MpfrFunction = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

Exact monotone(MpfrFunction function, const Exact& x, bool increasing = true) {
  if (is_nan(x)) return x;
  const auto ends = x.enclosed();
  auto result = std::make_shared<Enclosure>();
  const int inexact = function(result->low(), increasing ? ends->low() : ends->high(), MPFR_RNDD);
  if (mpfr_equal_p(ends->low(), ends->high())) {
    mpfr_set(result->high(), result->low(), MPFR_RNDU);
    if (inexact != 0) mpfr_nextabove(result->high());
  } else {
    function(result->high(), increasing ? ends->high() : ends->low(), MPFR_RNDU);
  }
  if (mpfr_nan_p(result->low()) && mpfr_nan_p(result->high())) return Exact(NAN);
  return Exact(std::move(result));
}

// A fraction is an integer or it is not; an enclosure around an integer could be either.
bool is_integer(const Exact& x) {
  const Order order = sign_of(x - round_to_integer(x));
  if (order == Order::Unknown) throw TooCoarse{};
  return order == Order::Equal;
}

bool is_odd(const Exact& x) { return is_integer(x) && !is_integer(x * Exact(0.5)); }

// What IEEE's pow needs to know of an exponent: its sign, and whether it is odd.
double exponent_stand_in(const Exact& exponent, bool parity_matters) {
  if (exponent.special()) return *exponent.special();
  const Order sign = sign_of(exponent);
  if (sign == Order::Unknown) throw TooCoarse{};
  return (sign == Order::Less ? -1 : 1) * (parity_matters && is_odd(exponent) ? 1 : 2);
}

// What it needs to know of a base under a special exponent: its magnitude against 1.
double base_stand_in(const Exact& base) {
  const Order order = compare(abs(base), Exact(1.0));
  if (order == Order::Unknown) throw TooCoarse{};
  if (order == Order::Equal) return sign_of(base) == Order::Less ? -1 : 1;
  return order == Order::Less ? 0.5 : 2;
}

Exact power_of_magnitude(const Exact& base, const Exact& exponent) {
  if (is_zero(exponent)) return Exact(1.0);
  if (auto power = rational_power(base, exponent)) return *std::move(power);
  // A variance squares whole tensors, and a product is far quicker than a logarithm.
  if (exponent.fraction() && compare(exponent, Exact(2.0)) == Order::Equal) return base * base;
  return exp(exponent * log(base));
}

}  // namespace

Exact sqrt(const Exact& x) {
  const Order sign = sign_of(x);
  if (sign == Order::Greater) {
    if (auto root = rational_power(x, Exact(0.5))) return *std::move(root);
  }
  if (sign == Order::Unknown && compare(x, Exact()) == Order::Equal) {
    return monotone(mpfr_sqrt, max(x, Exact()));
  }
  return monotone(mpfr_sqrt, x);
}

Exact exp(const Exact& x) { return monotone(mpfr_exp, x); }
Exact log(const Exact& x) { return monotone(mpfr_log, x); }
Exact tanh(const Exact& x) { return monotone(mpfr_tanh, x); }
Exact erf(const Exact& x) { return monotone(mpfr_erf, x); }
Exact erfc(const Exact& x) { return monotone(mpfr_erfc, x, false); }

Exact pow(const Exact& base, const Exact& exponent) {
  if (is_zero(exponent)) return Exact(1.0);
  if (const double* special = base.special()) {
    return Exact(std::pow(*special, exponent_stand_in(exponent, std::signbit(*special))));
  }
  if (exponent.special()) return Exact(std::pow(base_stand_in(base), *exponent.special()));

  const Order sign = sign_of(base);
  if (sign == Order::Greater) return power_of_magnitude(base, exponent);
  if (!is_integer(exponent)) {
    return sign == Order::Less ? Exact(NAN) : power_of_magnitude(base, exponent);
  }
  if (!is_odd(exponent)) return power_of_magnitude(abs(base), exponent);
  return base * power_of_magnitude(abs(base), exponent - Exact(1.0));
}

}  // namespace exactq::oracle
