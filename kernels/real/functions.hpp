#pragma once

#include "kernels/real/intervals.hpp"
#include "kernels/real/series.hpp"
#include "kernels/real/several.hpp"

// Enclosures of the irrational functions. Each is increasing, so each end of the result is an
// estimate at the same end of the operand, moved outward by the estimate's error. u is 2^-53.
namespace exactq::kernels::real {

inline constexpr double kExpDomain = 690;
// Above exp(-kExpDomain) and the error of any estimate that underflows.
inline constexpr double kUnderflowAllowance = 0x1p-990;

static constexpr series::PowersOfTwo kPowersOfTwo = series::powers_of_two();

// exp(x) as 2^(k / 16) exp(r), for |x| <= kExpDomain.
// (1) k is an integer within 0.501 of x / s, with s = ln 2 / 16. So |k| < 2^14, and r = x - k s has
//     |r| < 0.0218.
// (2) kStepHigh has 32 bits, so x - k * kStepHigh is exact. kStepLow is within 2^-89 of the rest of
//     s, so r is computed to within u / 16.
template <class V>
struct ExpParts {
  V power;  // 2^(k / 16)
  V r;

  EXACTQ_INLINE explicit ExpParts(V x) {
    constexpr double kInverseStep = 0x1.71547652b82fep4;
    constexpr double kStepHigh = 0x1.62e42feep-5;
    constexpr double kStepLow = 0x1.a39ef35793c76p-37;
    const V shifted = multiply_add(x, V(kInverseStep), V(kShifter<double>));
    const V k = shifted - V(kShifter<double>);
    r = multiply_add(k, V(-kStepLow), multiply_add(k, V(-kStepHigh), x));
    const V entry = entry_for(kPowersOfTwo.entries, shifted);
    power = __builtin_bit_cast(V, bits_as<uint64_t>(entry) + (bits_as<uint64_t>(shifted) << 48));
  }

  // The sum of r^i / (i + kFirst)!, up to degree 6.
  template <int kFirst>
  EXACTQ_INLINE V series() const {
    double factorial = kFirst == 0 ? 720 : 5040;
    V sum(1 / factorial);
#pragma GCC unroll 6
    for (int degree = 6; degree > 0; --degree) {
      factorial /= degree + kFirst;
      sum = multiply_add(sum, r, V(1 / factorial));
    }
    return sum;
  }
};

// exp(x) within a factor of 1 + 10u.
// (1) Taylor's series to degree 6 leaves out at most 0.0218^7 / 7! * 1.01 < 4.3u.
// (2) Horner's rule takes term i through at most 2i + 2 roundings, its coefficient's included. That
//     is an error of at most u * sum((2i + 2) * 0.0218^i / i!) < 2.1u.
// (3) exp(r) > 0.97, so these and r's error are a factor of 1 + 7u. 2^(k / 16) and the last product
// add 2.1u.
template <class V>
EXACTQ_INLINE V estimate_exp(V x) {
  const ExpParts<V> parts(x);
  return parts.template series<0>() * parts.power;
}

// exp(x) - 1 within a factor of 1 + 60u, for 0 <= x <= kExpDomain. With p the power, it is
// (p - 1) + p (exp(r) - 1).
// (1) If k is 0, p and r are exact. Else exp(x) is at most 47 times the result, so p's 1.01u and
// r's
//     u / 16 make 51u.
// (2) The second term is at most 1.05 times the result, and its series and products make 5u.
// (3) The difference and the sum add less than 4u.
template <class V>
EXACTQ_INLINE V estimate_exp_less_one(V x) {
  const ExpParts<V> parts(x);
  return multiply_add(parts.template series<1>() * parts.r, parts.power, parts.power - V(1));
}

template <class V, int kDegree>
EXACTQ_INLINE V sum_piece(const series::Pieces<kDegree>& pieces, V piece, V from_center) {
  V sum = entry_for(pieces.coefficients[kDegree], piece);
#pragma GCC unroll 16
  for (int i = kDegree - 1; i >= 0; --i) {
    sum = multiply_add(sum, from_center, entry_for(pieces.coefficients[i], piece));
  }
  return sum;
}

// Each function below has a relative error, kError. It covers the estimate's, and three more
// roundings. For log, which is xsimd's or the C library's, it is assumed and tested, not derived.
inline constexpr double kLibraryError = 0x1p-46;

// `estimate` must be finite.
template <Toward kToward, class V>
EXACTQ_INLINE V outward(V estimate, std::type_identity_t<V> relative_error) {
  const V error = multiply_add(abs(estimate), relative_error, V(kUnderflowAllowance));
  return kToward == Toward::Up ? estimate + error : estimate - error;
}

// Each function has an estimate, and turns that into a bound on either side.
template <class V>
struct Exp {
  static constexpr double kError = 0x1p-48;
  EXACTQ_INLINE static V estimate(V x) {
    return estimate_exp(clamp(x, V(-kExpDomain), V(kExpDomain)));
  }
  template <Toward kToward>
  static V bound(V x, V estimate) {
    V y = max(outward<kToward>(estimate, kError), V(0));
    y = choose(V(kToward == Toward::Up ? kExpDomain : kLargest) < x, V(kInfinity), y);
    return choose(x == V(0), V(1), choose(x == V(-kInfinity), V(0), y));
  }
};

// Past kExpDomain the function changes by less than kUnderflowAllowance.
template <class V>
struct Sigmoid {
  static constexpr double kError = 0x1p-48;
  EXACTQ_INLINE static V estimate(V x) { return V(1) / (V(1) + Exp<V>::estimate(-x)); }
  template <Toward kToward>
  static V bound(V x, V estimate) {
    return choose(x == V(0), V(0.5), clamp(outward<kToward>(estimate, kError), V(0), V(1)));
  }
};

template <class V>
struct Log {
  static constexpr double kError = kLibraryError;
  // xsimd's is wrong for subnormals, so small values are scaled up first.
  static V estimate(V x) {
    return by_parts(
        []<class Part>(Part part) {
          constexpr double kLogOfScale = 100 * 0x1.62e42fefa39efp-1;
          const Mask<Part> is_small = part < Part(0x1p-1000);
          const Part scaled =
              clamp(choose(is_small, part * Part(0x1p100), part), Part(0x1p-1000), Part(kLargest));
          return xsimd::log(scaled) - choose(is_small, Part(kLogOfScale), Part(0));
        },
        x);
  }
  template <Toward kToward>
  static V bound(V x, V estimate) {
    const V y = choose(x == V(1), V(0), outward<kToward>(estimate, kError));
    return choose(x == V(0), V(-kInfinity), choose(x == V(kInfinity), x, y));
  }
};

template <class V, const double& kItsError>
struct OddAndBounded {
  static constexpr double kError = kItsError;
  template <Toward kToward>
  static V bound(V x, V estimate) {
    return choose(x == V(0), V(0), clamp(outward<kToward>(estimate, kError), V(-1), V(1)));
  }
};

// tanh(x) is e / (e + 2), with e = exp(2 x) - 1. That shrinks e's error, and adds 2u. Past 25, it
// is within 2^-70 of 1.
inline constexpr double kTanhError = 0x1p-46;
template <class V>
struct Tanh : OddAndBounded<V, kTanhError> {
  EXACTQ_INLINE static V estimate(V x) {
    const V e = estimate_exp_less_one(min(abs(x), V(25)) * V(2));
    return with_sign_of(x, e / (e + V(2)));
  }
};

static constexpr auto kErfPieces = series::erf_pieces<15>(0.375);
inline constexpr double kErfError = 0x1p-48;
static_assert(kErfPieces.error <= 0x1p-53 * 12);

// Past 5.81, it is within 2u of 1. The centers have few bits, so the distance is exact.
template <class V>
struct Erf : OddAndBounded<V, kErfError> {
  EXACTQ_INLINE static V estimate(V x) {
    constexpr double kWidth = kErfPieces.centers[1];
    const V size = min(abs(x), V(5.81));
    const V shifted = multiply_add(size, V(1 / kWidth), V(kShifter<double>));
    const V from_center = multiply_add(shifted - V(kShifter<double>), V(-kWidth), size);
    return with_sign_of(x, sum_piece(kErfPieces, shifted, from_center));
  }
};

static constexpr auto kScaledErfcPieces = series::scaled_erfc_pieces<16>();
static_assert(kScaledErfcPieces.error <= 0x1p-53 * 28);

// The normal distribution at -t is exp(-t^2 / 2) f(z), with z = t / sqrt(2) and f of the pieces.
// (1) z is off by 2u, and its distance from the center by u z more. |z f'(z)| < f(z), so that and
//     the pieces' 28u make 31u.
// (2) t^2 is its rounded value and a residual e of at most 2^-43. exp(-e / 2) is 1 - e / 2.
// (3) With the exponential's 10u and four more roundings, that is under 46u. Taking it from 1 only
//     shrinks the error. Past t = 37.1 the value is below kUnderflowAllowance.
template <class V>
struct NormalCdf {
  static constexpr double kError = 0x1p-46;
  EXACTQ_INLINE static V estimate(V x) {
    constexpr double kRootOfHalf = 0x1.6a09e667f3bcdp-1;
    const V t = min(abs(x), V(37.1));
    const V z = t * V(kRootOfHalf);
    const V piece = __builtin_bit_cast(V, bits_as<uint64_t>(z + V(2)) >> 50);
    const V scaled =
        sum_piece(kScaledErfcPieces, piece, z - entry_for(kScaledErfcPieces.centers, piece));
    const V square = t * t;
    const V correction = multiply_add(fused(t, t, -square), V(-0.5), V(1));
    const V tail = estimate_exp(square * V(-0.5)) * correction * scaled;
    return by_parts([]<class Part>(Part side, Part y)
                        EXACTQ_INLINE_LAMBDA { return choose(side < Part(0), y, Part(1) - y); },
                    x, tail);
  }
  template <Toward kToward>
  static V bound(V /*x*/, V estimate) {
    return clamp(outward<kToward>(estimate, kError), V(0), V(1));
  }
};

template <template <class> class Increasing, class V>
[[gnu::noinline]] void estimate_all(const double* values, double* out, int64_t count) {
  for_several_vectors<V>(
      count, [&]<class Wider>(Wider, int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
        store(Increasing<Wider>::estimate(load<Wider>(values + at, lanes)), out + at, lanes);
      });
}

template <class V, template <class> class Increasing>
bool enclose_increasing(Intervals x, double domain_start, IntervalBuffer out, int64_t count) {
  constexpr int64_t kBatch = 256;
  const auto enclose = [=](Bounds<V> ends, Bounds<V> estimates, Mask<V>& void_lanes) {
    void_lanes = void_lanes || ends.low < V(domain_start);
    return Bounds<V>{Increasing<V>::template bound<Toward::Down>(ends.low, estimates.low),
                     Increasing<V>::template bound<Toward::Up>(ends.high, estimates.high)};
  };
  alignas(64) double buffers[2][kBatch];
  for (int64_t first = 0; first < count; first += kBatch) {
    const int64_t size = count - first < kBatch ? count - first : kBatch;
    const auto from_first = [&](Values<double> end) {
      return Values<double>{end.data + (end.repeats ? 0 : first), end.repeats};
    };
    const auto estimated = [&](Values<double> end, double* buffer) {
      estimate_all<Increasing, V>(end.data, buffer, end.repeats ? 1 : size);
      return Values<double>{buffer, end.repeats};
    };
    const Intervals part{from_first(x.low), from_first(x.high)};
    const bool are_points = part.low.repeats == part.high.repeats &&
                            __builtin_memcmp(part.low.data, part.high.data,
                                             (part.low.repeats ? 1 : size) * sizeof(double)) == 0;
    const Values<double> at_low = estimated(part.low, buffers[0]);
    const Intervals estimates{at_low, are_points ? at_low : estimated(part.high, buffers[1])};
    Bounds<V> spare[2];
    if (!map_intervals<V>({out.low + first, out.high + first}, size, enclose,
                          IntervalStream<V>(part, spare[0]),
                          IntervalStream<V>(estimates, spare[1]))) {
      return false;
    }
  }
  return true;
}

template <class V>
bool enclose_function(Function kind, Intervals x, IntervalBuffer out, int64_t count) {
  switch (kind) {
    case Function::Exp:
      return enclose_increasing<V, Exp>(x, -kInfinity, out, count);
    case Function::Log:
      return enclose_increasing<V, Log>(x, 0, out, count);
    case Function::Sigmoid:
      return enclose_increasing<V, Sigmoid>(x, -kInfinity, out, count);
    case Function::Tanh:
      return enclose_increasing<V, Tanh>(x, -kInfinity, out, count);
    case Function::Erf:
      return enclose_increasing<V, Erf>(x, -kInfinity, out, count);
    case Function::NormalCdf:
      return enclose_increasing<V, NormalCdf>(x, -kInfinity, out, count);
  }
  return false;
}

}  // namespace exactq::kernels::real
