#pragma once

#include "kernels/real/lanes.hpp"

// Softmax and Normalize from rows of 8-bit codes to others, by one estimate for each element and a
// bound on its error. Each pass takes all the rows in turn, so that none waits for its own sums.
namespace exactq::kernels::real {

// u: bounds the relative error of one operation in T, and of a parameter that was rounded to T.
template <class T>
inline constexpr T kUnit = std::is_same_v<T, float> ? 0x1.001p-24 : 2 * kParameterError;

// Signed codes move up by 128, which changes neither operator.
template <class V>
EXACTQ_INLINE Pack<int32_t, V> load_codes(const uint8_t* codes, uint8_t sign_flip, int64_t lanes) {
  return convert<int32_t, V>(load_pack<V>(codes, lanes)) ^ int32_t { sign_flip };
}

template <class V>
EXACTQ_INLINE V as_lanes(Pack<int32_t, V> x) {
  return __builtin_bit_cast(V, convert<Lane<V>, V>(x));
}

// Given that estimate(at, lanes) is within relative * |itself| + absolute + 2^-29 of q:
// (1) Let c be the estimate, clamped to the limits. The clamped q is within
//     relative * |c| + absolute + 2^-29 of c, for an estimate past a limit moves away from it
//     faster than its error grows.
// (2) So both round to the same integer if that error and c's distance from the integer add up to
//     less than 1/2. The distance is exact, and 4u covers the roundings of the test itself.
// Returns the row's bit if it has an open element.
template <class V, class Estimate>
EXACTQ_INLINE uint32_t decide_row(const RowsOfCodes<Lane<V>>& task, int64_t row, Lane<V> relative,
                                  Lane<V> absolute, Estimate estimate) {
  using T = Lane<V>;
  const V threshold(T{0.5} - (absolute + 4 * kUnit<T> + T{0x1p-29}));
  const V shifter(kShifter<T> + task.zero_point);
  uint8_t* const out = task.out + row * task.length;
  const auto doubt_of = [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const V clamped = clamp(estimate(at, lanes), V(task.limits.low), V(task.limits.high));
    const V shifted = clamped + shifter;
    store_pack<V>(convert<uint8_t, V>(bits_as<Bits<V>>(shifted)), out + at, lanes);
    return multiply_add(abs(clamped), V(relative), abs(clamped - (shifted - shifter)));
  };
  V doubt(0);
  for_each_vector<V>(task.length, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    doubt = max(doubt, doubt_of(at, lanes));
  });
  if (!any_lane(threshold <= doubt)) [[likely]]
    return 0;
  for_each_vector_rolled<V>(
      task.open.take == nullptr ? 0 : task.length, [&](int64_t at, int64_t lanes) {
        report_lanes<V>(threshold <= doubt_of(at, lanes), row * task.length + at, lanes, task.open);
      });
  return 1U << row;
}

// (1) Each exponential, taken against the row's largest code, is the product of two table entries:
//     3 factors of 1 + u. If it is 0 instead, it is off by at most 2^-60.
// (2) Their sum is at least 1. Its terms are positive and each passes through at most
//     length / lanes + 5 additions, so it has length / lanes + 8 factors. The terms that were
//     dropped come to 2^-45 at most, which is 4 more.
// (3) The inverse scale, its division by the sum and the last product make 3 more; the total is
//     n = length / lanes + 18. With n * u < 2^-8, they are within 1.01 * n * u of 1.
// (4) An element that was dropped is below 2^-60 * 2^30.
// (5) For LogSoftmax, the sum's factors move its logarithm by at most 1.01 * n * u. Both terms of q
//     have one sign, and each has at most 5 factors, of which the C library's log is one.
template <class V>
uint32_t softmax_rows(const RowsOfCodes<Lane<V>>& shared_task,
                      const SoftmaxParameters<Lane<V>>& shared_parameters) {
  using T = Lane<V>;
  // Stores of bytes could alias the originals.
  const RowsOfCodes<T> task = shared_task;
  const SoftmaxParameters<T> parameters = shared_parameters;
  const int64_t length = task.length;
  const int64_t pitch = round_up_to_lanes<V>(length);

  int32_t tops[kMaxRows];
  for (int64_t row = 0; row < task.rows; ++row) {
    Pack<int32_t, V> top{};
    for_each_vector<V>(length, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
      const auto codes = load_codes<V>(task.codes + row * length + at, task.sign_flip, lanes);
      top = top < codes ? codes : top;
    });
    tops[row] = static_cast<int32_t>(largest_lane(as_lanes<V>(top)));
  }

  T sums[kMaxRows];
  for (int64_t row = 0; row < task.rows; ++row) {
    // The tables see the distance modulo 256 only, where the sign makes no difference.
    const int32_t top = tops[row] ^ task.sign_flip;
    V sum(0);
    for_each_vector<V>(length, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
      const auto below = top - load_codes<V>(task.codes + row * length + at, 0, lanes);
      const V power =
          look_up<V>(parameters.fine, below) * look_up<V>(parameters.coarse, below >> 4);
      store(power, task.scratch + row * pitch + at);
      sum += first_lanes(power, lanes, V(0));
    });
    sums[row] = sum_of_lanes(sum);
  }

  const int64_t factors = length / kLanes<V> + 18;
  const T error = T{1.01} * static_cast<T>(factors) * kUnit<T>;
  const T inverse = parameters.inverse_output_scale;
  for (int64_t row = 0; row < task.rows; ++row) {
    sums[row] = parameters.logarithm ? static_cast<T>(-__builtin_log(sums[row]) * inverse)
                                     : inverse / sums[row];
  }
  uint32_t open_rows = 0;
  for (int64_t row = 0; row < task.rows; ++row) {
    const V of_sum(sums[row]);
    const int32_t top = tops[row];
    const auto quotient = [&](int64_t at, int64_t) EXACTQ_INLINE_LAMBDA {
      return load<V>(task.scratch + row * pitch + at) * of_sum;
    };
    const auto logarithm = [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
      const auto codes = load_codes<V>(task.codes + row * length + at, task.sign_flip, lanes);
      return multiply_add(as_lanes<V>(codes - top), V(parameters.step), of_sum);
    };
    open_rows |= parameters.logarithm
                     ? decide_row<V>(task, row, T{5.1} * kUnit<T>,
                                     error * (inverse < 0 ? -inverse : inverse), logarithm)
                     : decide_row<V>(task, row, error, 0, quotient);
  }
  return open_rows;
}

// With n codes c, q = (n * c - sum) / sqrt(n * squares - sum^2 + n^2 * epsilon) * gain + bias.
// (1) n <= 2^15, so the sums fit int32, n * c - sum is exact in float, and the spread
//     n * squares - sum^2 is exact in double. If the spread is 0, so is every n * c - sum.
// (2) The inverse root is computed in double to within 2^-48, and rounded to T: 1 factor of 1 + u.
// (3) The gain and the two products make 3 more, so their result p is off by at most 4.01u * |p|.
// (4) The bias is off by u * |bias|, and the last sum by u * |q|. As |p| <= |q| + |bias|, the total
//     is below 5.1u * (|q| + |bias|). Underflow adds at most 2^-149 * 2^23 * 2^60.
template <class V>
uint32_t normalize_rows(const RowsOfCodes<Lane<V>>& shared_task,
                        const NormalizeParameters<Lane<V>>& parameters) {
  using T = Lane<V>;
  const RowsOfCodes<T> task = shared_task;  // Stores of bytes could alias the original.
  const int64_t length = task.length;
  const int64_t pitch = round_up_to_lanes<V>(length);
  const auto n = static_cast<double>(length);
  const auto total_of = [](Pack<int32_t, V> pack) {
    int32_t total = 0;
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLanes<V>; ++i) total += pack[i];
    return static_cast<double>(total);
  };

  T row_sums[kMaxRows];
  T inverse_roots[kMaxRows];
  for (int64_t row = 0; row < task.rows; ++row) {
    Pack<int32_t, V> sums{};
    Pack<int32_t, V> square_sums{};
    for_each_vector<V>(length, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
      auto codes = load_codes<V>(task.codes + row * length + at, task.sign_flip, lanes);
      const V x = as_lanes<V>(codes);
      store(x, task.scratch + row * pitch + at);
      if (lanes < kLanes<V>) codes = convert<int32_t, V>(bits_as<T>(first_lanes(x, lanes, V(0))));
      sums += codes;
      square_sums += codes * codes;
    });
    const double sum = total_of(sums);
    const double spread = n * total_of(square_sums) - sum * sum;
    row_sums[row] = static_cast<T>(sum);
    inverse_roots[row] =
        static_cast<T>(spread == 0 ? 0 : 1 / __builtin_sqrt(spread + n * n * parameters.epsilon));
  }

  V spares[2];
  const Stream<V> gains = stream_of(parameters.gain, spares[0]);
  const Stream<V> biases = stream_of(parameters.bias, spares[1]);
  constexpr T kError = T{5.1} * kUnit<T>;
  uint32_t open_rows = 0;
  for (int64_t row = 0; row < task.rows; ++row) {
    const V minus_sum(-row_sums[row]);
    const V inverse_root(inverse_roots[row]);
    const auto estimate = [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
      const V code = load<V>(task.scratch + row * pitch + at);
      const V centered = multiply_add(code, V(static_cast<T>(n)), minus_sum);
      return multiply_add(centered * inverse_root, gains(at, lanes), biases(at, lanes));
    };
    open_rows |= decide_row<V>(task, row, kError, kError * parameters.largest_bias, estimate);
  }
  return open_rows;
}

}  // namespace exactq::kernels::real
