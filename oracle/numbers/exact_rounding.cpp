// Every rounding is monotone, so an enclosure is decided when both of its ends round alike.
#include "oracle/numbers/enclosure.hpp"
#include "oracle/numbers/exact.hpp"
#include "oracle/numbers/fraction.hpp"

namespace exactq::oracle {
namespace {

// A magnitude in units of the last place. It is not in lowest terms.
struct Units {
  Whole dividend;
  Whole divisor;

  explicit Units(const Fraction& x)
      : dividend(abs(numerator(x.value))), divisor(denominator(x.value)) {}

  void divide_by_power_of_two(int64_t exponent) {
    (exponent < 0 ? dividend : divisor) <<= static_cast<unsigned>(std::abs(exponent));
  }

  int64_t floor_log2() const {
    const int64_t estimate = static_cast<int64_t>(msb(dividend)) - msb(divisor);
    Units scaled = *this;
    scaled.divide_by_power_of_two(estimate);
    return scaled.dividend < scaled.divisor ? estimate - 1 : estimate;
  }
};

// What a fraction stands for. The rule on boundaries is for values that are only enclosed.
enum class Known : uint8_t { Exactly, AsAnEnd };

// Whether dividend / divisor is zero, or so small that a boundary that far away counts as met.
bool is_negligible(const Whole& dividend, const Whole& divisor, Known known) {
  if (known == Known::Exactly || !Effort::irrational()) return dividend.is_zero();
  return Whole(abs(dividend)) << Effort::kBoundaryBits <= divisor;
}

Whole nearest_ties_to_even(const Units& x, Known known) {
  Whole whole;
  Whole remainder;
  divide_qr(x.dividend, x.divisor, whole, remainder);
  const Whole past_half = 2 * remainder - x.divisor;
  const bool is_tie = is_negligible(past_half, 2 * x.divisor, known);
  if (is_tie ? bit_test(whole, 0) : past_half > 0) ++whole;
  return whole;
}

Exact nearest_integer(const Fraction& x, Known known) {
  const Exact magnitude(Fraction{nearest_ties_to_even(Units(x), known)});
  return x.value.sign() < 0 ? -magnitude : magnitude;
}

double nearest_in_format(const Fraction& x, const FloatFormat& format, Known known) {
  if (x.value.is_zero()) return 0;
  Units units(x);
  const int64_t exponent = std::max<int64_t>(units.floor_log2(), format.min_exponent);
  const auto last_place = static_cast<int>(exponent - (format.precision - 1));
  units.divide_by_power_of_two(last_place);
  // Zero is the boundary between the two zeros.
  if (is_negligible(units.dividend, units.divisor, known)) return 0;
  const double rounded =
      std::ldexp(nearest_ties_to_even(units, known).convert_to<double>(), last_place);
  return std::copysign(rounded > format.max ? INFINITY : rounded, x.value.sign());
}

// An end of an enclosure, brought to within 2^-limit and 2^limit in magnitude.
Fraction limited(mpfr_srcptr end, int limit) {
  Fraction result{mpfr_sgn(end)};
  if (mpfr_zero_p(end)) return result;
  if (mpfr_inf_p(end) || mpfr_get_exp(end) > limit) {
    mpq_mul_2exp(result.get(), result.get(), limit);
  } else if (mpfr_get_exp(end) < -limit) {
    mpq_div_2exp(result.get(), result.get(), limit);
  } else {
    mpfr_get_q(result.get(), end);
  }
  return result;
}

// Past this exponent every format overflows, and below its negative all is negligible.
constexpr int kExponentLimit = 1400;

bool is_huge(const Enclosure& x) {
  const auto exceeds = [](mpfr_srcptr end) {
    return mpfr_inf_p(end) || (mpfr_regular_p(end) && mpfr_get_exp(end) > Effort::precision());
  };
  return exceeds(x.low()) || exceeds(x.high());
}

// The ends of an enclosure that is not huge, to be rounded to integers.
Fraction low_end(const Enclosure& x) { return limited(x.low(), 3 * Effort::precision()); }
Fraction high_end(const Enclosure& x) { return limited(x.high(), 3 * Effort::precision()); }

Whole integer_part(const Fraction& x) { return numerator(x.value) / denominator(x.value); }

uint64_t low_bits(Whole x) {
  mpz_fdiv_r_2exp(x.backend().data(), x.backend().data(), 64);
  return x.convert_to<uint64_t>();
}

}  // namespace

Exact round_to_integer(const Exact& x) {
  if (x.special()) return x;
  if (x.fraction()) return nearest_integer(*x.fraction(), Known::Exactly);
  const Enclosure& ends = *x.enclosure();
  if (is_huge(ends)) return hull(x - Exact(0.5), x + Exact(0.5));
  return hull(nearest_integer(low_end(ends), Known::AsAnEnd),
              nearest_integer(high_end(ends), Known::AsAnEnd));
}

std::optional<int64_t> round_within(const Exact& x, Range range) {
  const Exact low = Exact::of_integer(range.low, true);
  const Exact high = Exact::of_integer(range.high, true);
  return truncated_bits(round_to_integer(min(max(x, low), high)));
}

std::optional<double> round_to_format(const Exact& x, const FloatFormat& format) {
  if (x.special()) return *x.special();
  if (x.fraction()) return nearest_in_format(*x.fraction(), format, Known::Exactly);
  const double low =
      nearest_in_format(limited(x.enclosure()->low(), kExponentLimit), format, Known::AsAnEnd);
  const double high =
      nearest_in_format(limited(x.enclosure()->high(), kExponentLimit), format, Known::AsAnEnd);
  if (low != high || std::signbit(low) != std::signbit(high)) return std::nullopt;
  return low;
}

std::optional<uint64_t> truncated_bits(const Exact& x) {
  if (is_zero(x)) return 0;
  if (x.fraction()) return low_bits(integer_part(*x.fraction()));
  if (x.special() || is_huge(*x.enclosure())) return std::nullopt;
  const Whole whole = integer_part(low_end(*x.enclosure()));
  if (whole != integer_part(high_end(*x.enclosure()))) return std::nullopt;
  return low_bits(whole);
}

}  // namespace exactq::oracle
