#pragma once

#include "kernels/real/intervals.hpp"

// Enclosures of the irrational functions. Each is increasing, so each end of the result is an
// estimate at the same end of the operand, moved outward by the estimate's error. u is 2^-53.
namespace exactq::kernels::real {

inline constexpr double kExpDomain = 690;
// Above exp(-kExpDomain) and the error of any estimate that underflows.
inline constexpr double kUnderflowAllowance = 0x1p-990;

// exp(x) within a factor of 1 + 20u, for |x| <= kExpDomain.
// (1) k is an integer within 0.501 of x / ln 2, so |k| < 2^10, and r = x - k ln 2 has |r| < 0.348.
// (2) kLn2High has 32 bits, so x - k * kLn2High is exact. kLn2Low is within 2^-85 of the rest of
//     ln 2, so r is computed to within u / 2. That is a factor of 1 + u in exp(r).
// (3) Taylor's series to degree 12 leaves out at most 0.348^13 / 13! * 1.03 < 1.7u.
// (4) Horner's rule takes term i through at most 2i + 2 roundings, its coefficient's included. That
//     is an error of at most u * sum((2i + 2) * 0.348^i / i!) = u * 2.696 * exp(0.348) < 3.9u.
// (5) exp(r) > 0.7, so (3) and (4) are a factor of 1 + 8u. Scaling by 2^k is exact.
template <class V>
EXACTQ_INLINE V estimate_exp(V x) {
  constexpr double kLog2E = 0x1.71547652b82fep0;
  constexpr double kLn2High = 0x1.62e42feep-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  constexpr double kShifter = 0x1.8p52;  // Adding it leaves the nearest integer in the low bits.
  constexpr int kDegree = 12;

  const V shifted = multiply_add(x, V(kLog2E), V(kShifter));
  const V k = shifted - V(kShifter);
  const V r = multiply_add(k, V(-kLn2Low), multiply_add(k, V(-kLn2High), x));
  double factorial = 479001600;
  V series(1 / factorial);
#pragma GCC unroll 12
  for (int degree = kDegree; degree > 0; --degree) {
    factorial /= degree;
    series = multiply_add(series, r, V(1 / factorial));
  }
  return __builtin_bit_cast(V, bits_as<uint64_t>(series) + (bits_as<uint64_t>(shifted) << 52));
}

// Covers estimate_exp, two more roundings, and those of outward().
inline constexpr double kExpError = 0x1p-48;
// For log, tanh, erf and erfc, which are xsimd's or the C library's. These are assumed and tested,
// not derived. xsimd's erfc is off by about 2^-40 from 2.2 on, which also shows in its erf.
inline constexpr double kLibraryError = 0x1p-46;
inline constexpr double kErfError = 0x1p-43;

// `estimate` must be finite.
template <Toward kToward, class V>
EXACTQ_INLINE V outward(V estimate, std::type_identity_t<V> relative_error) {
  const V error = multiply_add(abs(estimate), relative_error, V(kUnderflowAllowance));
  return kToward == Toward::Up ? estimate + error : estimate - error;
}

// Each function has an estimate, and turns that into a bound on either side.
template <class V>
struct Exp {
  static V estimate(V x) { return estimate_exp(clamp(x, V(-kExpDomain), V(kExpDomain))); }
  template <Toward kToward>
  static V bound(V x, V estimate) {
    V y = max(outward<kToward>(estimate, kExpError), V(0));
    y = choose(V(kToward == Toward::Up ? kExpDomain : kLargest) < x, V(kInfinity), y);
    return choose(x == V(0), V(1), choose(x == V(-kInfinity), V(0), y));
  }
};

// Past kExpDomain the function changes by less than kUnderflowAllowance.
template <class V>
struct Sigmoid {
  static V estimate(V x) { return V(1) / (V(1) + Exp<V>::estimate(-x)); }
  template <Toward kToward>
  static V bound(V x, V estimate) {
    return choose(x == V(0), V(0.5), clamp(outward<kToward>(estimate, kExpError), V(0), V(1)));
  }
};

template <class V>
struct Log {
  // xsimd's is wrong for subnormals, so small values are scaled up first.
  static V estimate(V x) {
    constexpr double kLogOfScale = 100 * 0x1.62e42fefa39efp-1;
    const Mask<V> is_small = x < V(0x1p-1000);
    const V scaled = clamp(choose(is_small, x * V(0x1p100), x), V(0x1p-1000), V(kLargest));
    return xsimd::log(scaled) - choose(is_small, V(kLogOfScale), V(0));
  }
  template <Toward kToward>
  static V bound(V x, V estimate) {
    const V y = choose(x == V(1), V(0), outward<kToward>(estimate, kLibraryError));
    return choose(x == V(0), V(-kInfinity), choose(x == V(kInfinity), x, y));
  }
};

// Past this, tanh, erf and the normal distribution are within 2^-70 of their limits.
inline constexpr double kSaturated = 25;

template <class V, const double& kError>
struct OddAndBounded {
  template <Toward kToward>
  static V bound(V x, V estimate) {
    return choose(x == V(0), V(0), clamp(outward<kToward>(estimate, kError), V(-1), V(1)));
  }
};

template <class V>
struct Tanh : OddAndBounded<V, kLibraryError> {
  static V estimate(V x) { return xsimd::tanh(clamp(x, V(-kSaturated), V(kSaturated))); }
};

template <class V>
struct Erf : OddAndBounded<V, kErfError> {
  static V estimate(V x) { return xsimd::erf(clamp(x, V(-kSaturated), V(kSaturated))); }
};

// The normal distribution at -t, for t >= kNormalTail, where xsimd's erfc loses up to 21 bits. It
// is exp(-t^2 / 2) / sqrt(2 pi) over Laplace's continued fraction t + 1 / (t + 2 / (t + 3 / ...)).
// (1) Successive convergents lie on either side of the fraction. Those of 48 and 49 terms differ by
//     a factor below 1 + 4u at t = 3, and by less beyond.
// (2) All terms are positive, and each step adds at most two roundings to either side: 192u in all.
// (3) Rounding t^2 / 2 <= 690 is a factor of 1 + 690u in the exponential, which has 20u of its own.
// (4) With the last four roundings that is under 1000u. Past t = 37.1 the value is below
//     kUnderflowAllowance.
inline constexpr double kNormalTail = 3;
inline constexpr double kNormalTailError = 0x1p-42;

template <class V>
V estimate_normal_tail(V distance) {
  constexpr double kInverseRootOfTwoPi = 0x1.9884533d43651p-2;
  const V t = clamp(distance, V(kNormalTail), V(37.1));
  V top = t;
  V bottom(1);
  for (int k = 48; k > 0; --k) {
    const V next = multiply_add(top, t, bottom * V(k));
    bottom = top;
    top = next;
  }
  return estimate_exp(t * t * V(-0.5)) * (bottom / top * V(kInverseRootOfTwoPi));
}

template <class V>
struct NormalCdf {
  static V estimate(V x) {
    constexpr double kRootOfHalf = 0x1.6a09e667f3bcdp-1;
    const V body = V(0.5) * xsimd::erfc(clamp(x, V(-kNormalTail), V(kSaturated)) * V(-kRootOfHalf));
    const Mask<V> in_tail = x < V(-kNormalTail);
    return any_lane(in_tail) ? choose(in_tail, estimate_normal_tail(-x), body) : body;
  }
  template <Toward kToward>
  static V bound(V x, V estimate) {
    const V error = choose(x < V(-kNormalTail), V(kNormalTailError), V(kErfError));
    return clamp(outward<kToward>(estimate, error), V(0), V(1));
  }
};

template <class V, class Increasing>
bool enclose_increasing(Intervals operand, double domain_start, IntervalBuffer out, int64_t count) {
  const auto enclose = [=](Bounds<V> x, Mask<V>& void_lanes) {
    void_lanes = void_lanes || x.low < V(domain_start);
    const V at_low = Increasing::estimate(x.low);
    const V at_high = any_lane(x.low < x.high) ? Increasing::estimate(x.high) : at_low;
    return Bounds<V>{Increasing::template bound<Toward::Down>(x.low, at_low),
                     Increasing::template bound<Toward::Up>(x.high, at_high)};
  };
  Bounds<V> spare;
  return map_intervals<V>(out, count, enclose, IntervalStream<V>(operand, spare));
}

template <class V>
bool enclose_function(Function kind, Intervals x, IntervalBuffer out, int64_t count) {
  switch (kind) {
    case Function::Exp:
      return enclose_increasing<V, Exp<V>>(x, -kInfinity, out, count);
    case Function::Log:
      return enclose_increasing<V, Log<V>>(x, 0, out, count);
    case Function::Sigmoid:
      return enclose_increasing<V, Sigmoid<V>>(x, -kInfinity, out, count);
    case Function::Tanh:
      return enclose_increasing<V, Tanh<V>>(x, -kInfinity, out, count);
    case Function::Erf:
      return enclose_increasing<V, Erf<V>>(x, -kInfinity, out, count);
    case Function::NormalCdf:
      return enclose_increasing<V, NormalCdf<V>>(x, -kInfinity, out, count);
  }
  return false;
}

}  // namespace exactq::kernels::real
