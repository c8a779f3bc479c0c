#include "rewriter/lowering/short_product.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

namespace exactq::rewriter {
namespace {

static_assert(GMP_NUMB_BITS == 64);
using Wide = unsigned __int128;

// odd * 2^twos
struct Short {
  mp_limb_t odd;
  int twos;
};

// Of the magnitude.
std::optional<Short> as_short(const BigInt& value) {
  const mp_limb_t low = mpz_getlimbn(value.get_mpz_t(), 0);
  const mp_limb_t high = mpz_getlimbn(value.get_mpz_t(), 1);
  if (value == 0 || mpz_size(value.get_mpz_t()) > 2) return std::nullopt;
  const int twos = low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high);
  const Wide odd = (Wide{high} << 64 | low) >> twos;
  if (odd >> 64 != 0) return std::nullopt;
  return Short{static_cast<mp_limb_t>(odd), twos};
}

void cancel(Short& a, Short& b) {
  const int twos = std::min(a.twos, b.twos);
  a.twos -= twos;
  b.twos -= twos;
  if (a.odd == 1 || b.odd == 1) return;
  const mp_limb_t common = mpn_gcd_1(&a.odd, 1, b.odd);
  a.odd /= common;
  b.odd /= common;
}

void set(BigInt& product, Short a, Short b, int sign) {
  const Wide odd = Wide{a.odd} * b.odd;
  const int twos = a.twos + b.twos;
  const bool fits = twos < 128 && odd << twos >> twos == odd;
  const Wide value = fits ? odd << twos : odd;
  const int size = value >> 64 == 0 ? 1 : 2;
  mp_limb_t* const limbs = mpz_limbs_write(product.get_mpz_t(), size);
  for (int i = 0; i < size; ++i) limbs[i] = static_cast<mp_limb_t>(value >> (64 * i));
  mpz_limbs_finish(product.get_mpz_t(), mp_size_t{sign} * size);
  if (!fits) product <<= twos;
}

}  // namespace

void set_to_product(Rational& product, const Rational& a, const Rational& b) {
  std::optional<Short> a_top = as_short(a.get_num());
  std::optional<Short> a_bottom = as_short(a.get_den());
  std::optional<Short> b_top = as_short(b.get_num());
  std::optional<Short> b_bottom = as_short(b.get_den());
  if (!a_top || !a_bottom || !b_top || !b_bottom) {
    product = a * b;
    return;
  }
  cancel(*a_top, *b_bottom);
  cancel(*b_top, *a_bottom);
  set(product.get_num(), *a_top, *b_top, sgn(a) * sgn(b));
  set(product.get_den(), *a_bottom, *b_bottom, 1);
}

}  // namespace exactq::rewriter
