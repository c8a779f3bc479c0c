#pragma once

#include <gmpxx.h>

namespace exactq {

// GMP's exact numbers. Their operators return expression templates, so never hold one in `auto`.
using Rational = mpq_class;
using BigInt = mpz_class;

}  // namespace exactq
