#pragma once

#include "kernels/real/float_series.hpp"
#include "kernels/real/several.hpp"

// A first try at functions of float32 in pairs of float32, which have twice the lanes of doubles.
// It rounds all but a few in a hundred of typical values. v is 2^-24.
namespace exactq::kernels::real {

// Each function tabulates a part g(|x|), up to kLimit. If it kSaturates, it rounds alike from there
// on. Its magnitude is that of g, plus a base that is zero or no smaller than g. If it
// kIsCheapInDoubles, this try pays only where a look-up is one instruction.
struct OddInFloats {
  static constexpr bool kSaturates = true;
  static constexpr bool kHasBase = false;
  template <class V>
  EXACTQ_INLINE static V signed_for(V x, V y) {
    return with_sign_of(x, y);
  }
};

struct ErfInFloats : OddInFloats {
  static constexpr bool kIsCheapInDoubles = false;
  static constexpr series::Grid kGrid{4, 5};
  static constexpr float kLimit = 3.93F;
  static consteval series::Taylor around(series::Long x) { return series::erf_around(x); }
};

struct TanhInFloats : OddInFloats {
  static constexpr bool kIsCheapInDoubles = true;
  static constexpr series::Grid kGrid{1, 3};
  static constexpr float kLimit = 9.1F;
  static consteval series::Taylor around(series::Long x) { return series::tanh_around(x); }
};

struct SigmoidInFloats {
  static constexpr bool kIsCheapInDoubles = true;
  static constexpr series::Grid kGrid{8, 5};
  static constexpr float kLimit = 7.87F;
  static constexpr bool kSaturates = false;
  static constexpr bool kHasBase = true;
  static consteval series::Taylor around(series::Long x) { return series::sigmoid_tail_around(x); }
  template <class V>
  EXACTQ_INLINE static V base(V x) {
    return one_if<V>(V(0) < x);
  }
  template <class V>
  EXACTQ_INLINE static V signed_for(V /*x*/, V y) {
    return abs(y);
  }
};

struct GeluInFloats {
  static constexpr bool kIsCheapInDoubles = false;
  static constexpr series::Grid kGrid{4, 5};
  static constexpr float kLimit = 3.93F;
  static constexpr bool kSaturates = false;
  static constexpr bool kHasBase = true;
  static consteval series::Taylor around(series::Long x) { return series::gelu_tail_around(x); }
  template <class V>
  EXACTQ_INLINE static V base(V x) {
    return max(x, V(0));
  }
  template <class V>
  EXACTQ_INLINE static V signed_for(V /*x*/, V y) {
    return y;
  }
};

template <class Function>
static constexpr series::FloatPieces kFloatPieces = series::float_pieces<Function>();

// Two floats, which are the result if they are equal.
// (1) A tie goes to the lower center, so the distance d from it is at most |x|, and is exact. So is
//     value - head (Sterbenz), and so is the error of adding the base (Dekker).
// (2) The low parts come to at most 1.25 * 2^-23. Their four roundings, the residual's own and the
//     errors of the tables' pairs make less than 2^-44, which also covers any underflow.
// (3) The pieces bound the rest. Each end is then a sum of two floats, rounded once.
template <class Function, class V>
EXACTQ_INLINE Bounds<V> ends_in_floats(Function /*which*/, V x) {
  static_assert(!kIsScalar<V>, "multiply_add must round once");
  constexpr const series::FloatPieces& kPieces = kFloatPieces<Function>;
  static_assert(kPieces.stays_near_value);
  constexpr series::Grid kGrid = Function::kGrid;
  constexpr uint32_t kStep = 1U << kGrid.shift();

  const V size = min(abs(x), V(Function::kLimit));
  const auto key = bits_as<uint32_t>(size + V(kGrid.offset)) + (kStep / 2 - 1);
  const V d = size - (__builtin_bit_cast(V, key & -kStep) - V(kGrid.offset));
  const V piece = __builtin_bit_cast(V, key >> kGrid.shift());
  const auto entry = [&](const auto& table)
                         EXACTQ_INLINE_LAMBDA { return entry_for(table, piece); };

  V curve = entry(kPieces.curves[kPieces.kCurveTerms - 1]);
  unroll<kPieces.kCurveTerms - 1>([&](int i) EXACTQ_INLINE_LAMBDA {
    curve = multiply_add(curve, d, entry(kPieces.curves[kPieces.kCurveTerms - 2 - i]));
  });
  const V value = entry(kPieces.values.highs);
  const V slope = entry(kPieces.slopes.highs);
  V head = multiply_add(slope, d, value);
  V low = multiply_add(slope, d, value - head) + entry(kPieces.values.lows);
  if constexpr (Function::kHasBase) {
    const V base = by_parts([](auto part) EXACTQ_INLINE_LAMBDA { return Function::base(part); }, x);
    const V sum = base + head;
    low = low + (head - (sum - base));
    head = sum;
  }
  const V tail = multiply_add(multiply_add(curve, d, entry(kPieces.slopes.lows)), d, low);
  const V error = multiply_add(d * d, entry(kPieces.errors), V(0x1p-43F));
  return {head + (tail - error), head + (tail + error)};
}

struct ExpInFloats {
  static constexpr bool kIsCheapInDoubles = false;
  static constexpr float kLimit = 87;  // Results are normal floats.
  static constexpr bool kSaturates = false;
  template <class V>
  EXACTQ_INLINE static V signed_for(V /*x*/, V y) {
    return y;
  }
};

static constexpr series::FloatPairs kFloatPowersOfTwo = series::float_powers_of_two();

// exp(x) is 2^(k / 32) (1 + r + q). In units of 2^-38 of that power:
// (1) |k| < 2^12. r = x - k kStepHigh is a multiple of 2^-30 below 0.01085, and exact, unless k is
// 0
//     and it is x. The rest of the argument is below 2^-18, and off by 0.2.
// (2) q is below 1.07 * 2^-14. Its roundings make 5.3, and Taylor's remainder 0.4.
// (3) power - head is exact (Sterbenz). Leaving out q times the power's low part, and rounding the
//     tail and an end, make 1.1 each. All else makes less than 0.1.
// That is 9.3, and the table's powers are below 2. Scaling by the rest of the power is exact.
template <class V>
EXACTQ_INLINE Bounds<V> ends_in_floats(ExpInFloats /*which*/, V x) {
  constexpr series::Long kStep = series::kLn2 / series::kFloatEntries;
  constexpr auto kStepHigh = static_cast<float>(kStep);
  constexpr auto kStepLow = static_cast<float>(kStep - kStepHigh);
  constexpr float kError = 19 * 0x1p-38F;

  const V shifted = multiply_add(x, V(static_cast<float>(1 / kStep)), V(kShifter<float>));
  const V k = shifted - V(kShifter<float>);
  const V r = multiply_add(k, V(-kStepHigh), x);
  const V rest = k * V(-kStepLow);
  const V s = r + rest;
  const V curve = multiply_add(multiply_add(s, V(1.0F / 24), V(1.0F / 6)), s, V(0.5F));
  const V q = multiply_add(s * s, curve, rest);

  const V power = entry_for(kFloatPowersOfTwo.highs, shifted);
  const V power_low = entry_for(kFloatPowersOfTwo.lows, shifted);
  const V head = multiply_add(power, r, power);
  const V low = multiply_add(power, r, power - head) + multiply_add(power_low, r, power_low);
  const V tail = multiply_add(power, q, low);
  const auto exponent = bits_as<uint32_t>(shifted) >> 5 << 23;
  const V below = head + (tail - V(kError));
  const V above = head + (tail + V(kError));
  return {__builtin_bit_cast(V, bits_as<uint32_t>(below) + exponent),
          __builtin_bit_cast(V, bits_as<uint32_t>(above) + exponent)};
}

// Lists the positions that are left open, NaN and the infinities included, and returns their
// number. The list has room for count + kMaxLanes.
template <class Function, class V>
int64_t try_in_floats(const float* values, float* out, int64_t count, int32_t* open) {
  constexpr float kEnd = Function::kSaturates ? __builtin_inff() : Function::kLimit;
  int64_t open_count = 0;
  for_several_vectors<V>(
      count, [&]<class Wider>(Wider, int64_t first, int64_t lanes) EXACTQ_INLINE_LAMBDA {
        const Wider xs = load<Wider>(values + first, lanes);
        const Bounds<Wider> ends = ends_in_floats(Function(), xs);
        const int64_t used = smaller(lanes, kLanes<V>);
        int64_t at = first;
        const auto settle = [&](V x, V low, V high) EXACTQ_INLINE_LAMBDA {
          store(Function::signed_for(x, low), out + at, used);
          const Mask<V> is_settled = low == high && abs(x) < V(kEnd);
          open_count = append_many_lanes<V>(!is_settled, at, used, open, open_count);
          at += used;
          return x;
        };
        by_parts(settle, xs, ends.low, ends.high);
      });
  return open_count;
}

}  // namespace exactq::kernels::real
