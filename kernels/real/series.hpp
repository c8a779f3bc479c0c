#pragma once

#include <cstdint>

// The tables of the irrational functions, and bounds on their errors, worked out by the compiler in
// long double. u is 2^-53.
namespace exactq::kernels::real::series {

using Long = long double;
static_assert(__LDBL_MANT_DIG__ >= 64);

inline constexpr int kPieces = 16;
inline constexpr Long kU = 0x1p-53L;
inline constexpr Long kLn2 = 0.693147180559945309417232121458176568L;
inline constexpr Long kInverseRootOfPi = 0.564189583547756286948079451560772586L;

consteval Long magnitude(Long x) { return x < 0 ? -x : x; }

// For 0 <= x <= 36.
consteval Long exponential(Long x) {
  Long sum = 1;
  for (int n = 140; n > 0; --n) sum = 1 + sum * x / n;
  return sum;
}

// The bits of 2^(j / 16), less j * 2^48. Adding k * 2^48 to entry k % 16 gives those of 2^(k / 16).
struct PowersOfTwo {
  double entries[kPieces];
};
consteval PowersOfTwo powers_of_two() {
  PowersOfTwo table{};
  for (uint64_t j = 0; j < kPieces; ++j) {
    const auto power = static_cast<double>(exponential(kLn2 * j / kPieces));
    table.entries[j] = __builtin_bit_cast(double, __builtin_bit_cast(uint64_t, power) - (j << 48));
  }
  return table;
}

// A function's Taylor polynomials around a few centers.
template <int kDegree>
struct Pieces {
  double centers[kPieces];
  double coefficients[kDegree + 1][kPieces];
  double error;  // Relative, of any piece as Horner's rule computes it.

  // The piece serves up to `reach` from its center, leaves out at most `remainder`, and is smallest
  // at `lowest` from its center. Horner's rule takes term i through at most 2i + 2 roundings, its
  // coefficient's included. The factor 1.1 covers the roundings of long double.
  consteval void set(int piece, Long center, const Long* terms, Long reach, Long remainder,
                     Long lowest) {
    Long rounding = 0;
    Long least = 0;
    for (int i = kDegree; i >= 0; --i) {
      coefficients[i][piece] = static_cast<double>(terms[i]);
      rounding = rounding * reach + (2 * i + 2) * magnitude(terms[i]) * kU;
      least = least * lowest + terms[i];
    }
    centers[piece] = static_cast<double>(center);
    const auto relative = static_cast<double>(1.1L * (rounding + remainder) / least);
    if (relative > error) error = relative;
  }
};

// The first `count` Taylor coefficients of
//   erf(x) = 2 / sqrt(pi) * exp(-x^2) * (x + 2 x^3 / 3 + 4 x^5 / 15 + ...).
// The derivatives of g = exp(-x^2) follow from g' = -2 x g.
consteval void erf_terms(Long x, Long* terms, int count) {
  Long slope = 2 * kInverseRootOfPi / exponential(x * x);
  Long sum = 1;
  for (int n = 140; n > 0; --n) sum = 1 + sum * 2 * x * x / (2 * n + 1);
  terms[0] = slope * x * sum;
  Long before = 0;
  for (int n = 1; n < count; ++n) {
    terms[n] = slope / n;
    const Long next = -2 * (x * slope + before) / n;
    before = slope;
    slope = next;
  }
}

// erf around multiples of `width`.
// (1) By Cramer's inequality for Hermite functions, erf's derivative n + 1 is at most
//     1.23 * sqrt(2^n n!), which bounds Lagrange's remainder.
// (2) Around 0, every error shrinks at least in line with x, and erf is concave. So the relative
//     error is largest at the end of that piece.
template <int kDegree>
consteval Pieces<kDegree> erf_pieces(Long width) {
  const Long reach = 0.501L * width;
  Long square = 1.23L * 1.23L * reach * reach / ((kDegree + 1) * (kDegree + 1));
  for (int n = 1; n <= kDegree; ++n) square *= 2 * reach * reach / n;
  Long remainder = 1;
  for (int step = 0; step < 100; ++step) remainder = (remainder + square / remainder) / 2;

  Pieces<kDegree> pieces{};
  for (int piece = 0; piece < kPieces; ++piece) {
    const Long x = piece * width;
    Long terms[kDegree + 1]{};
    erf_terms(x, terms, kDegree + 1);
    pieces.set(piece, x, terms, reach, remainder, piece == 0 ? reach : -reach);
  }
  return pieces;
}

// f(x) = exp(x^2) erfc(x) / 2 for 0 <= x < 30. Each binade of x + 2 has four pieces.
// (1) f' = 2 x f - 1 / sqrt(pi). So the Taylor coefficients, which alternate in sign, have
//     magnitudes with 2 a[n - 1] = 2 x a[n] + (n + 1) a[n + 1], and a[-1] = 1 / (2 sqrt(pi)).
// (2) Their ratios are Laplace's continued fraction. Cut at depth N, it is off by about
//     exp(-2 x sqrt(2 N)).
// (3) By (1), a[n + 2] is at most a[n] times the lesser of 2 / (n + 2) and 1 / x^2. So from the
//     degree on, each pair of terms is at most a 25th of the pair before it.
template <int kDegree>
consteval Pieces<kDegree> scaled_erfc_pieces() {
  Pieces<kDegree> pieces{};
  for (int piece = 0; piece < kPieces; ++piece) {
    const Long half = static_cast<Long>(1 << piece / 4) / 4;
    const Long x = (2 * (piece % 4) + 9) * half - 2;
    Long terms[kDegree + 3]{};
    Long ratio = 0;
    for (int n = 100 + static_cast<int>(400 / (x * x)); n >= 0; --n) {
      ratio = 2 / (2 * x + (n + 1) * ratio);
      if (n < kDegree + 3) terms[n] = -ratio;
    }
    terms[0] *= -kInverseRootOfPi / 2;
    for (int n = 1; n < kDegree + 3; ++n) terms[n] *= terms[n - 1];
    const Long reach = 1.001L * half;
    Long remainder =
        1.05L * (magnitude(terms[kDegree + 1]) + magnitude(terms[kDegree + 2]) * reach);
    for (int n = 0; n <= kDegree; ++n) remainder *= reach;
    pieces.set(piece, x, terms, reach, remainder, reach);
  }
  return pieces;
}

}  // namespace exactq::kernels::real::series
