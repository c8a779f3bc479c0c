#pragma once

#include "kernels/real/lanes.hpp"

// Softmax and Normalize from one row of 8-bit codes to another, by one estimate for each element
// and a bound on its error.
namespace exactq::kernels::real {

// u: bounds the relative error of one operation in T, and of a parameter that was rounded to T.
template <class T>
inline constexpr T kUnit = std::is_same_v<T, float> ? 0x1.001p-24 : 2 * kParameterError;

// Signed codes move up by 128, which changes neither operator.
template <class V, class T>
EXACTQ_INLINE Pack<int32_t, V> load_codes(const RowOfCodes<T>& row, int64_t at, int64_t lanes) {
  return convert<int32_t, V>(load_pack<V>(row.codes + at, lanes)) ^ int32_t { row.sign_flip };
}

// Given that estimate(at, lanes) is within relative * |itself| + absolute + 2^-29 of q:
// (1) Let c be the estimate, clamped to the limits. The clamped q is within
//     relative * |c| + absolute + 2^-29 of c, for an estimate past a limit moves away from it
//     faster than its error grows.
// (2) So both round to the same integer if that error and c's distance from the integer add up to
//     less than 1/2. The distance is exact, and 4u covers the roundings of the test itself.
template <class V, class Estimate>
EXACTQ_INLINE int64_t decide_row(const RowOfCodes<Lane<V>>& shared, Lane<V> relative,
                                 Lane<V> absolute, Estimate estimate) {
  using T = Lane<V>;
  const RowOfCodes<T> row = shared;  // Stores of bytes could alias the original.
  const V threshold(T{0.5} - (absolute + 4 * kUnit<T> + T{0x1p-29}));
  const auto doubt_of = [&](int64_t at, int64_t lanes) {
    const V clamped = clamp(estimate(at, lanes), V(row.limits.low), V(row.limits.high));
    const V nearest = nearbyint(clamped);
    store(nearest + V(row.zero_point), row.out + at, lanes);
    return multiply_add(abs(clamped), V(relative), abs(clamped - nearest));
  };
  if (row.open == nullptr) {
    V doubt(0);
    for_each_vector<V>(row.length,
                       [&](int64_t at, int64_t lanes) { doubt = max(doubt, doubt_of(at, lanes)); });
    return any_lane(threshold <= doubt) ? 1 : 0;
  }
  int64_t open_count = 0;
  for_each_vector_rolled<V>(row.length, [&](int64_t at, int64_t lanes) {
    const Mask<V> open = threshold <= doubt_of(at, lanes);
    if (any_lane(open)) open_count = append_lanes<V>(open, at, lanes, row.open, open_count);
  });
  return open_count;
}

// (1) Each exponential, taken against the row's largest code, is the product of two table entries:
//     3 factors of 1 + u. If it is 0 instead, it is off by at most 2^-60.
// (2) Their sum is at least 1. Its terms are positive and each passes through at most
//     length / lanes + 5 additions, so it has length / lanes + 8 factors. The terms that were
//     dropped come to 2^-45 at most, which is 4 more.
// (3) The inverse scale, its division by the sum and the last product make 3 more; the total is
//     n = length / lanes + 18. With n * u < 2^-8, they are within 1.01 * n * u of 1.
// (4) An element that was dropped is below 2^-60 * 2^30.
template <class V>
int64_t softmax_row(const RowOfCodes<Lane<V>>& row, const SoftmaxParameters<Lane<V>>& parameters) {
  using T = Lane<V>;
  const auto as_lanes = [](Pack<int32_t, V> x) { return __builtin_bit_cast(V, convert<T, V>(x)); };
  V largest(0);
  for_each_vector<V>(row.length, [&](int64_t at, int64_t lanes) {
    largest = max(largest, as_lanes(load_codes<V>(row, at, lanes)));
  });
  const auto top = static_cast<int32_t>(across_lanes(largest, [](V a, V b) { return max(a, b); }));

  T* const powers = row.scratch;
  V sum(0);
  for_each_vector<V>(row.length, [&, row, parameters](int64_t at, int64_t lanes) {
    const Pack<int32_t, V> below = top - load_codes<V>(row, at, lanes);
    const V power = look_up<V>(parameters.fine, below) * look_up<V>(parameters.coarse, below >> 4);
    store(power, powers + at);
    sum += first_lanes(power, lanes, V(0));
  });
  const V factor(parameters.inverse_output_scale /
                 across_lanes(sum, [](V a, V b) { return a + b; }));

  const int64_t factors = row.length / kLanes<V> + 18;
  const T relative = T{1.01} * static_cast<T>(factors) * kUnit<T>;
  return decide_row<V>(row, relative, 0,
                       [=](int64_t at, int64_t) { return load<V>(powers + at) * factor; });
}

// With n codes c, q = (n * c - sum) / sqrt(n * squares - sum^2 + n^2 * epsilon) * gain + bias.
// (1) n <= 2^15, so the sums fit int32, n * c - sum is exact in float, and the spread
//     n * squares - sum^2 is exact in double. If the spread is 0, so is every n * c - sum.
// (2) The inverse root is computed in double to within 2^-48, and rounded to T: 1 factor of 1 + u.
// (3) The gain and the two products make 3 more, so their result p is off by at most 4.01u * |p|.
// (4) The bias is off by u * |bias|, and the last sum by u * |q|. As |p| <= |q| + |bias|, the total
//     is below 5.1u * (|q| + |bias|). Underflow adds at most 2^-149 * 2^23 * 2^60.
template <class V>
int64_t normalize_row(const RowOfCodes<Lane<V>>& row,
                      const NormalizeParameters<Lane<V>>& parameters) {
  using T = Lane<V>;
  Pack<int32_t, V> sums{};
  Pack<int32_t, V> square_sums{};
  const auto sum_of_lanes = [](Pack<int32_t, V> pack) {
    int32_t total = 0;
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLanes<V>; ++i) total += pack[i];
    return static_cast<double>(total);
  };
  T* const codes = row.scratch;
  for_each_vector<V>(row.length, [&, row](int64_t at, int64_t lanes) {
    const V x = __builtin_bit_cast(V, convert<T, V>(load_codes<V>(row, at, lanes)));
    store(x, codes + at);
    const auto counted = convert<int32_t, V>(bits_as<T>(first_lanes(x, lanes, V(0))));
    sums += counted;
    square_sums += counted * counted;
  });
  const auto n = static_cast<double>(row.length);
  const double sum = sum_of_lanes(sums);
  const double spread = n * sum_of_lanes(square_sums) - sum * sum;
  const double inverse_root =
      spread == 0 ? 0 : 1 / __builtin_sqrt(spread + n * n * parameters.epsilon);

  V spares[2];
  const Stream<V> gains = stream_of(parameters.gain, spares[0]);
  const Stream<V> biases = stream_of(parameters.bias, spares[1]);
  constexpr T kError = T{5.1} * kUnit<T>;
  const auto estimate = [=](int64_t at, int64_t lanes) {
    const V code = load<V>(codes + at);
    const V centered = multiply_add(code, V(static_cast<T>(n)), V(static_cast<T>(-sum)));
    return multiply_add(centered * V(static_cast<T>(inverse_root)), gains(at, lanes),
                        biases(at, lanes));
  };
  return decide_row<V>(row, kError, kError * parameters.largest_bias, estimate);
}

}  // namespace exactq::kernels::real
