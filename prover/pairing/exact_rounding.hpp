#pragma once

#include "prover/pairing/algebra.hpp"

namespace exactq::prover::pairing {

// Sets `result` to the rounded quotient. The denominator is positive.
void round_quotient(BigInt& result, const BigInt& numerator, const BigInt& denominator,
                    atom::Rounded::Mode mode);
BigInt round_to_integer(const Rational& value, atom::Rounded::Mode mode);

// To nearest, ties to even, with no largest exponent.
Rational round_to_float(const Rational& value, const FloatFormat& format);

// The distance between the format's values around `value`.
Rational spacing_at(const Rational& value, const FloatFormat& format);

}  // namespace exactq::prover::pairing
