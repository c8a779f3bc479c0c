#pragma once

#include "kernels/real/decide.hpp"
#include "kernels/real/float_functions.hpp"
#include "kernels/real/functions.hpp"
#include "kernels/real/wide.hpp"

// Results that are rounded once to float32, from one estimate in double. u is 2^-53.
namespace exactq::kernels::real {

// Two doubles on either side of each exact value, rounded. Where they agree, so does that value.
template <class V>
struct RoundedEnds {
  Pack<float, V> low;
  Pack<float, V> high;

  EXACTQ_INLINE RoundedEnds(V below, V above)
      : low(convert<float, V>(bits_as<double>(below))),
        high(convert<float, V>(bits_as<double>(above))) {}

  // `error` is relative, and must leave u for the rounding of each end.
  EXACTQ_INLINE static RoundedEnds around(V estimate, double error) {
    return {estimate * V(1 - error), estimate * V(1 + error)};
  }

  // Not zero in the lanes that are open.
  EXACTQ_INLINE Pack<uint32_t, V> doubt() const {
    return __builtin_bit_cast(Pack<uint32_t, V>, low) ^ __builtin_bit_cast(Pack<uint32_t, V>, high);
  }
  EXACTQ_INLINE bool is_open() const { return any_bit<V>(doubt()); }

  EXACTQ_INLINE void write(float* out, int64_t at, int64_t lanes, OpenSink open) const {
    store_pack<V>(low, out + at, lanes);
    if (!is_open()) [[likely]]
      return;
    uint32_t doubts[kLanes<V>];
    store_pack<V>(doubt(), doubts, kLanes<V>);
    report(doubts, at, lanes, open);
  }

 private:
  [[gnu::noinline, gnu::cold]] static void report(const uint32_t* doubts, int64_t at, int64_t lanes,
                                                  OpenSink open) {
    for (int64_t i = 0; i < lanes; ++i) {
      if (doubts[i] != 0) open.take(open.context, at + i);
    }
  }
};

// Past the ends of a function's domain and below kUnderflowAllowance, it and its estimate round to
// the same zero, one or infinity.
template <template <class> class Function>
struct RoundEstimate {
  template <class V>
  EXACTQ_INLINE void operator()(V x, float* out, int64_t at, int64_t lanes, OpenSink open) const {
    RoundedEnds<V>::around(Function<V>::estimate(x), Function<V>::kError)
        .write(out, at, lanes, open);
  }
};

// A negative value that is as good as zero is left open, for the sake of its sign.
struct RoundGelu {
  template <class V>
  EXACTQ_INLINE void operator()(V x, float* out, int64_t at, int64_t lanes, OpenSink open) const {
    const V estimate = x * NormalCdf<V>::estimate(x);
    const V if_negative = V(kAsGoodAsZero) - with_sign_of(x, V(kAsGoodAsZero));
    const V error = multiply_add(abs(estimate), V(NormalCdf<V>::kError), if_negative);
    RoundedEnds<V>(estimate - error, estimate + error).write(out, at, lanes, open);
  }
};

inline constexpr float kAnyFinite = -__builtin_inff();

// Takes the finite values above `floor`.
template <class Floats, class V, class Round>
[[gnu::noinline]] bool round_each(const float* values, float floor, float* out, int64_t count,
                                  OpenSink open) {
  Mask<Floats> is_inside(true);
  for_each_vector<Floats>(count, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const auto x = load<Floats>(values + at, lanes);
    is_inside = is_inside && Floats(floor) < x && x < Floats(__builtin_inff());
  });
  if (any_lane(!is_inside)) return false;
  for_several_vectors<V>(count,
                         [&]<class Wider>(Wider, int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
                           Round()(load<Wider>(values + at, lanes), out, at, lanes, open);
                         });
  return true;
}

template <class Take>
OpenSink sink_of(Take& take) {
  return {[](void* context, int64_t at) { (*static_cast<Take*>(context))(at); }, &take};
}

// Tries a batch in floats, and gathers what that leaves open for doubles. Once much is left, as
// with values that are tiny or far out, the rest goes to doubles at once.
template <class Floats, class V, class InFloats, class Round>
bool round_in_two_tries(const float* values, float* out, int64_t count, OpenSink open) {
  constexpr int64_t kBatch = 2048;
  int32_t positions[kBatch + kMaxLanes];
  int64_t first = 0;
  if constexpr (InFloats::kIsCheapInDoubles ? kIsAvx512<V> : !kIsScalar<V>) {
    auto note_gathered = [&](int64_t i) { open.take(open.context, first + positions[i]); };
    for (; first < count; first += kBatch) {
      const int64_t size = smaller(kBatch, count - first);
      const int64_t left =
          try_in_floats<InFloats, Floats>(values + first, out + first, size, positions);
      if (left > size / 4) break;
      if (left == 0) continue;
      float gathered[kBatch / 4];
      float results[kBatch / 4];
      for (int64_t i = 0; i < left; ++i) gathered[i] = values[first + positions[i]];
      if (!round_each<Floats, V, Round>(gathered, kAnyFinite, results, left,
                                        sink_of(note_gathered)))
        return false;
      for (int64_t i = 0; i < left; ++i) out[first + positions[i]] = results[i];
    }
  }
  auto note = [&](int64_t at) { open.take(open.context, first + at); };
  return first >= count || round_each<Floats, V, Round>(values + first, kAnyFinite, out + first,
                                                        count - first, sink_of(note));
}

template <class Floats, class V>
bool round_function(FloatFunction kind, const float* x, float* out, int64_t count, OpenSink open) {
  switch (kind) {
    case FloatFunction::Exp:
      return round_in_two_tries<Floats, V, ExpInFloats, RoundEstimate<Exp>>(x, out, count, open);
    case FloatFunction::Log:
      return round_each<Floats, V, RoundEstimate<Log>>(x, 0, out, count, open);
    case FloatFunction::Sigmoid:
      return round_in_two_tries<Floats, V, SigmoidInFloats, RoundEstimate<Sigmoid>>(x, out, count,
                                                                                    open);
    case FloatFunction::Tanh:
      return round_in_two_tries<Floats, V, TanhInFloats, RoundEstimate<Tanh>>(x, out, count, open);
    case FloatFunction::Erf:
      return round_in_two_tries<Floats, V, ErfInFloats, RoundEstimate<Erf>>(x, out, count, open);
    case FloatFunction::Gelu:
      return round_in_two_tries<Floats, V, GeluInFloats, RoundGelu>(x, out, count, open);
  }
  return false;
}

// Each pass takes all the rows in turn, so that none waits for its own sums.
// (1) Let m be the row's largest value. If |m| > 512, it is taken from each value, which is exact
//     for those within 128 of it (Sterbenz). So no exponential leaves the domain.
// (2) A value more than 128 below m is raised to that. Its result rounds to zero either way, and
//     the sum changes by a factor of less than 1 + 2^-150.
// (3) An exponential has 10u, and their sum 10u and at most length / lanes + 4 roundings. The
//     inverse, its ends and the product make 4 more.
template <class Floats, class V>
bool round_softmax(const float* values, int64_t rows, int64_t length, double* scratch, float* out,
                   OpenSink open) {
  const int64_t pitch = round_up_to_lanes<V>(length);
  double tops[kMaxRows];
  Mask<Floats> unordered(false);
  for (int64_t row = 0; row < rows; ++row) {
    Floats top(-__builtin_inff());
    for_each_vector<Floats>(length, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
      const auto x = load<Floats>(values + row * length + at, lanes);
      top = max(top, x);
      unordered = unordered || is_nan(x);
    });
    tops[row] = largest_lane(top);
    if (!(__builtin_fabs(tops[row]) < kInfinity)) return false;
  }
  if (any_lane(unordered)) return false;

  double inverses[kMaxRows];
  for (int64_t row = 0; row < rows; ++row) {
    const double shift = __builtin_fabs(tops[row]) > 512 ? tops[row] : 0;
    const double least = tops[row] - shift - 128;
    double* const powers = scratch + row * pitch;
    V sum(0);
    for_several_vectors<V>(length,
                           [&]<class Wider>(Wider, int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
                             const Wider x = load<Wider>(values + row * length + at, lanes);
                             const Wider power = estimate_exp(max(x - Wider(shift), Wider(least)));
                             store(power, powers + at);
                             sum += sum_of_parts(power, lanes);
                           });
    inverses[row] = 1 / sum_of_lanes(sum);
  }

  const int64_t roundings = length / kLanes<V> + 28;
  const double error = 1.01 * 0x1p-53 * static_cast<double>(roundings);
  for (int64_t row = 0; row < rows; ++row) {
    const Bounds<double> factor{inverses[row] * (1 - error), inverses[row] * (1 + error)};
    for_several_vectors<V>(
        length, [&]<class Wider>(Wider, int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
          const Wider power = load<Wider>(scratch + row * pitch + at);
          RoundedEnds<Wider>(power * Wider(factor.low), power * Wider(factor.high))
              .write(out, row * length + at, lanes, open);
        });
  }
  return true;
}

// With k = length / lanes + 6, z the standardized value, and nothing near underflow or overflow:
// (1) The mean is off by at most k u times the mean magnitude, which is at most the mean's own
//     magnitude plus the deviation. In units of z, that is at most D.
// (2) Centering on it adds a relative D^2 at most to the variance. With the roundings, z times the
//     gain g is off by D |g| and a relative (k / 2 + 8) u + D^2, as long as D < 2^-12.
// (3) The last sum and the ends add 2u of the two terms' magnitudes.
// D is raised so that a value that is as good as zero stays open, unless the whole row is zero.
template <class V>
bool round_normalized(const FloatRow& row, float* out, OpenSink open) {
  const auto n = static_cast<double>(row.length);
  double* const held = row.scratch;
  V sum(0);
  for_several_vectors<V>(row.length, [&, values = row.x]<class Wider>(
                                         Wider, int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const Wider x = load<Wider>(values + at, lanes);
    store(x, held + at);
    sum += sum_of_parts(x, lanes);
  });
  const double mean = sum_of_lanes(sum) / n;
  V squares(0);
  for_several_vectors<V>(row.length,
                         [&]<class Wider>(Wider, int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
                           const Wider centered = load<Wider>(held + at) - Wider(mean);
                           squares += sum_of_parts(centered * centered, lanes);
                         });
  const double variance = sum_of_lanes(squares) / n;
  const double inverse = 1 / __builtin_sqrt(variance + row.epsilon);
  const int64_t roundings = row.length / kLanes<V> + 6;
  const double k_u = 1.01 * 0x1p-53 * static_cast<double>(roundings);
  const double magnitude = __builtin_fabs(mean) + __builtin_sqrt(variance);
  const double drift = magnitude == 0 ? 0 : k_u * magnitude * inverse + 0x1p-100;
  if (!(drift < 0x1p-12)) return false;
  const double relative = k_u / 2 + 0x1.5p-50 + 1.01 * drift * drift;

  Several<V, 4> spares[2];
  const auto gains = stream_of(row.gain, spares[0]);
  const auto biases = stream_of(row.bias, spares[1]);
  V errors(0);
  for_several_vectors<V>(
      row.length, [&]<class Wider>(Wider, int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
        const Wider z = (load<Wider>(held + at) - Wider(mean)) * Wider(inverse);
        const Wider gain = Stream<Wider>{gains.data, gains.mask}(at, lanes);
        const Wider bias = Stream<Wider>{biases.data, biases.mask}(at, lanes) + Wider(0);
        const Wider error = multiply_add(multiply_add(abs(z), Wider(relative), Wider(drift)),
                                         abs(gain), abs(bias) * Wider(0x1.1p-52));
        errors += sum_of_parts(error, lanes);
        const Wider y = multiply_add(z, gain, bias);
        RoundedEnds<Wider>(y - error, y + error).write(out, at, lanes, open);
      });
  return sum_of_lanes(errors) < kInfinity;
}

// Tries x * scale in float32 alone, and tells whether that decides every element.
// (1) x is a float below 2^24. The scale is a float h and a rest of at most 2^-24 h.
// (2) Rounding the rest and its product with x is off by at most 2^-47 h |x|, and the scale itself
//     by 2^-51 h. So with the rest moved by 2^-46 h either way, the fused sums are the two ends.
template <class Floats>
bool scale_in_floats(const int32_t* values, double scale, float* out, int64_t count) {
  const auto head = static_cast<float>(scale);
  const Floats below(static_cast<float>(scale - head - scale * 0x1p-46));
  const Floats above(static_cast<float>(scale - head + scale * 0x1p-46));
  Pack<uint32_t, Floats> doubt{};
  Floats largest(0);
  for_each_vector<Floats>(count, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const auto x = load<Floats>(values + at, lanes);
    const Floats one_end = fused(x, Floats(head), x * below);
    doubt |= bits_as<uint32_t>(one_end) ^ bits_as<uint32_t>(fused(x, Floats(head), x * above));
    largest = max(largest, abs(x));
    store(one_end, out + at, lanes);
  });
  return !any_bit<Floats>(doubt) && largest_lane(largest) < 0x1p24F;
}

// The parameters' 2u, the product, the sum and the ends make less than 6u of the two terms'
// magnitudes. Adding the offset, even a zero, leaves no -0.
template <class Floats, class V>
void round_scaled(const int32_t* values, Values<double> scale, Values<double> offset, float* out,
                  int64_t count, OpenSink open) {
  constexpr double kError = 6 * 0x1p-53;
  const bool is_plain = offset.repeats && *offset.data == 0 && scale.repeats &&
                        *scale.data > 0x1p-60 && *scale.data < 0x1p60;
  if (!kIsScalar<V> && is_plain && scale_in_floats<Floats>(values, *scale.data, out, count)) return;
  V spares[2];
  const Stream<V> scales = stream_of(scale, spares[0]);
  const Stream<V> offsets = stream_of(offset, spares[1]);
  for_each_vector<V>(count, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const V term = load<V>(values + at, lanes) * scales(at, lanes);
    const V addend = offsets(at, lanes) + V(0);
    const V size = abs(term) + abs(addend);
    const V sum = term + addend;
    RoundedEnds<V>(multiply_add(size, V(-kError), sum), multiply_add(size, V(kError), sum))
        .write(out, at, lanes, open);
  });
}

// 4u of the sum covers its own rounding and that of the ends, and twice the radius leaves room for
// the rest. A value that is as good as zero is left open, unless it is exactly zero.
template <class V>
bool round_wide(const WideValues& operand, float* out, int64_t count, OpenSink open) {
  Wide<V> spare;
  const WideStream<V> stream(operand, spare);
  Mask<V> is_sound(true);
  for_each_vector<V>(count, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const Wide<V> x = stream(at, lanes);
    const V sum = x.head + x.tail + V(0);
    const V size = multiply_add(x.radius, V(0x1p52), abs(sum));
    is_sound = is_sound && size < V(kInfinity);
    const V error = choose(size == V(0), V(0), multiply_add(size, V(0x1p-51), V(kAsGoodAsZero)));
    RoundedEnds<V>(sum - error, sum + error).write(out, at, lanes, open);
  });
  return !any_lane(!is_sound);
}

}  // namespace exactq::kernels::real
