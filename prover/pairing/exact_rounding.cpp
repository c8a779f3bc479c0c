#include "prover/pairing/exact_rounding.hpp"

namespace exactq::prover::pairing {
namespace {

Rational power_of_two(int64_t exponent) {
  return exponent < 0 ? Rational(Rational(1) >> -exponent) : Rational(Rational(1) << exponent);
}

int64_t bits_of(const BigInt& value) {
  return static_cast<int64_t>(mpz_sizeinbase(value.get_mpz_t(), 2));
}

}  // namespace

void round_quotient(BigInt& result, const BigInt& numerator, const BigInt& denominator,
                    atom::Rounded::Mode mode) {
  if (mode == atom::Rounded::TowardZero) {
    result = numerator / denominator;
    return;
  }
  thread_local BigInt rest;
  mpz_fdiv_qr(result.get_mpz_t(), rest.get_mpz_t(), numerator.get_mpz_t(), denominator.get_mpz_t());
  if (mode == atom::Rounded::Down) return;
  rest <<= 1;
  if (rest > denominator || (rest == denominator && mpz_tstbit(result.get_mpz_t(), 0) != 0))
    ++result;
}

BigInt round_to_integer(const Rational& value, atom::Rounded::Mode mode) {
  BigInt result;
  round_quotient(result, value.get_num(), value.get_den(), mode);
  return result;
}

Rational spacing_at(const Rational& value, const FloatFormat& format) {
  int64_t exponent = format.min_exponent;
  if (value != 0) {
    const int64_t guess = bits_of(value.get_num()) - bits_of(value.get_den());
    exponent = std::max(exponent, abs(value) < power_of_two(guess) ? guess - 1 : guess);
  }
  return power_of_two(exponent - format.precision + 1);
}

Rational round_to_float(const Rational& value, const FloatFormat& format) {
  const Rational spacing = spacing_at(value, format);
  return round_to_integer(value / spacing, atom::Rounded::TiesToEven) * spacing;
}

}  // namespace exactq::prover::pairing
