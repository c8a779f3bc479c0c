#pragma once

#include "kernels/real/series.hpp"

// Tables of Taylor polynomials in float32, and bounds on their errors, worked out by the compiler.
// v is 2^-24.
namespace exactq::kernels::real::series {

inline constexpr int kTerms = 48;
struct Taylor {
  Long terms[kTerms];
};

// A size t belongs to the center that is t + offset, rounded to `bits` bits of fraction, less the
// offset. So pieces are twice as wide in each binade of that sum.
struct Grid {
  float offset;
  int bits;

  constexpr int shift() const { return 23 - bits; }
};

inline constexpr int kFloatEntries = 32;

// Each entry is the sum of two floats.
struct FloatPairs {
  float highs[kFloatEntries];
  float lows[kFloatEntries];

  consteval void set(int entry, Long x) {
    highs[entry] = static_cast<float>(x);
    lows[entry] = static_cast<float>(x - highs[entry]);
  }
};

// 2^(j / 32).
consteval FloatPairs float_powers_of_two() {
  FloatPairs powers{};
  for (int j = 0; j < kFloatEntries; ++j) powers.set(j, exponential(kLn2 * j / kFloatEntries));
  return powers;
}

// Near a center, a function is value + slope d + curve(d) d^2.
struct FloatPieces {
  static constexpr int kCurveTerms = 5;

  FloatPairs values;
  FloatPairs slopes;
  float curves[kCurveTerms][kFloatEntries];
  float errors[kFloatEntries];   // Times d^2.
  bool stays_near_value = true;  // Whether value + slope d is within a factor of two of any value.

  // (1) The curve's term in d^i goes through at most i + 3 roundings: its coefficient's, i - 1 of
  //     Horner's rule, two more products with d, and that of an end.
  // (2) Within 1 of the real axis, the functions are below 20 in magnitude. By Cauchy's estimate
  //     their terms are too, so those past kTerms come to less than 2^-40 d^2 if |d| <= 0.501.
  // (3) The factor 1.01 covers the roundings in computing the bound.
  consteval void set(int piece, const Taylor& taylor, Long reach) {
    const Long* const terms = taylor.terms;
    values.set(piece, terms[0]);
    slopes.set(piece, terms[1]);
    Long error = 0;
    for (int i = kTerms - 1; i >= 2; --i) {
      const bool is_kept = i - 2 < kCurveTerms;
      if (is_kept) curves[i - 2][piece] = static_cast<float>(terms[i]);
      error = error * reach + magnitude(terms[i]) * (is_kept ? (i + 3) * 0x1p-24L : 1);
    }
    errors[piece] = static_cast<float>(1.01L * error + 0x1p-39L);
    stays_near_value &= terms[0] == 0 || magnitude(terms[1] * reach / terms[0]) < 0.4999L;
  }
};

// Rounding t + offset takes a size at most 2^-19 farther from its center than half a step.
template <class Function>
consteval FloatPieces float_pieces() {
  constexpr Grid kGrid = Function::kGrid;
  const uint32_t first = __builtin_bit_cast(uint32_t, kGrid.offset) >> kGrid.shift();
  const auto center_of = [=](uint32_t key) {
    return Long{__builtin_bit_cast(float, key << kGrid.shift())} - kGrid.offset;
  };
  FloatPieces pieces{};
  for (uint32_t key = first; key < first + kFloatEntries; ++key) {
    const Long reach = (center_of(key + 1) - center_of(key)) / 2 + 0x1p-19L;
    pieces.set(static_cast<int>(key % kFloatEntries), Function::around(center_of(key)), reach);
  }
  return pieces;
}

// The series of f(scale * x), from that of f.
consteval Taylor stretched(Taylor taylor, Long scale) {
  Long power = 1;
  for (Long& term : taylor.terms) {
    term *= power;
    power *= scale;
  }
  return taylor;
}

consteval Taylor erf_around(Long x) {
  Taylor taylor{};
  erf_terms(x, taylor.terms, kTerms);
  return taylor;
}

// tanh' = 1 - tanh^2.
consteval Taylor tanh_around(Long x) {
  Taylor taylor{};
  Long* const terms = taylor.terms;
  terms[0] = 1 - 2 / (exponential(2 * x) + 1);
  for (int n = 1; n < kTerms; ++n) {
    Long square = 0;
    for (int i = 0; i < n; ++i) square += terms[i] * terms[n - 1 - i];
    terms[n] = ((n == 1 ? 1 : 0) - square) / n;
  }
  return taylor;
}

// (f - 1) / 2.
consteval Taylor half_below_one(Taylor taylor) {
  taylor.terms[0] -= 1;
  for (Long& term : taylor.terms) term /= 2;
  return taylor;
}

// sigmoid(x) - 1.
consteval Taylor sigmoid_tail_around(Long x) {
  return half_below_one(stretched(tanh_around(x / 2), 0.5L));
}

// gelu(x) - x.
consteval Taylor gelu_tail_around(Long x) {
  constexpr Long kRootOfHalf = 0.707106781186547524400844362104849039L;
  Taylor taylor = half_below_one(stretched(erf_around(x * kRootOfHalf), kRootOfHalf));
  Long* const terms = taylor.terms;
  for (int n = kTerms - 1; n >= 0; --n) terms[n] = x * terms[n] + (n > 0 ? terms[n - 1] : 0);
  return taylor;
}

}  // namespace exactq::kernels::real::series
