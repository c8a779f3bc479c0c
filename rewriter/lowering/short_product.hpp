#pragma once

#include "graph/rational.hpp"

namespace exactq::rewriter {

// product = a * b. Scales are short fractions times powers of two, and for those this is several
// times quicker than GMP, which finds the common twos by division.
void set_to_product(Rational& product, const Rational& a, const Rational& b);

}  // namespace exactq::rewriter
