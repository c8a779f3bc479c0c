#pragma once

#include <boost/multiprecision/gmp.hpp>

// For the two source files that do arithmetic on fractions; Boost is slow to compile.
namespace exactq::oracle {

using Whole = boost::multiprecision::mpz_int;

struct Fraction {
  boost::multiprecision::mpq_rational value;

  mpq_ptr get() { return value.backend().data(); }
  mpq_srcptr get() const { return value.backend().data(); }
  int64_t bits() const {
    return static_cast<int64_t>(mpz_sizeinbase(mpq_numref(get()), 2) +
                                mpz_sizeinbase(mpq_denref(get()), 2));
  }
};

}  // namespace exactq::oracle
