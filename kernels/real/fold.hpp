#pragma once

#include "kernels/real/directed.hpp"

// Sums and extremes of many values.
namespace exactq::kernels::real {

// Calls function(combine, identity).
template <class V, class Function>
EXACTQ_INLINE void with_fold(Fold kind, Function function) {
  if (kind == Fold::Min) return function([](V a, V b) { return min(a, b); }, V(kInfinity));
  if (kind == Fold::Max) return function([](V a, V b) { return max(a, b); }, V(-kInfinity));
  if constexpr (std::is_same_v<Lane<V>, double>) {
    if (kind == Fold::SumDown) {
      return function([](V a, V b) { return add<Toward::Down>(a, b); }, V(0));
    }
    if (kind == Fold::SumUp) return function([](V a, V b) { return add<Toward::Up>(a, b); }, V(0));
  }
  function([](V a, V b) { return a + b; }, V(0));
}

template <class V>
void fold_rows(Fold kind, const Lane<V>* values, int64_t rows, int64_t length, Lane<V>* out) {
  with_fold<V>(kind, [=](auto combine, V identity) {
    for (int64_t row = 0; row < rows; ++row) {
      // Blocks of eight vectors are folded as trees, which is quicker and rounds less.
      const Lane<V>* rest = values + row * length;
      V total = identity;
      for (int64_t block = 0; block < length / (8 * kLanes<V>); ++block, rest += 8 * kLanes<V>) {
        const auto pair = [=](int i) {
          return combine(load<V>(rest + i * kLanes<V>), load<V>(rest + (i + 1) * kLanes<V>));
        };
        total = combine(total, combine(combine(pair(0), pair(2)), combine(pair(4), pair(6))));
      }
      for_each_vector<V>(length % (8 * kLanes<V>), [&](int64_t at, int64_t lanes) {
        total = combine(total, first_lanes(load<V>(rest + at, lanes), lanes, identity));
      });
      out[row] = across_lanes(total, combine);
    }
  });
}

template <class V>
void fold_columns(Fold kind, const Lane<V>* values, int64_t rows, int64_t stride, Lane<V>* out,
                  int64_t count) {
  with_fold<V>(kind, [=](auto combine, V identity) {
    for_each_vector<V>(count, [&](int64_t at, int64_t lanes) {
      V total = identity;
      for (int64_t row = 0; row < rows; ++row) {
        total = combine(total, load<V>(values + row * stride + at, lanes));
      }
      store(total, out + at, lanes);
    });
  });
}

template <class V>
Bounds<Lane<V>> extremes(const Lane<V>* values, int64_t count) {
  V low(*values);
  V high = low;
  Mask<V> unordered(false);
  const auto include = [&](V a, V b) EXACTQ_INLINE_LAMBDA {
    low = min(low, min(a, b));
    high = max(high, max(a, b));
    unordered = unordered || is_nan(a) || is_nan(b);
  };
  for (; count >= 2 * kLanes<V>; count -= 2 * kLanes<V>, values += 2 * kLanes<V>) {
    include(load<V>(values), load<V>(values + kLanes<V>));
  }
  for_each_vector_rolled<V>(count, [&](int64_t at, int64_t lanes) {
    const V x = load<V>(values + at, lanes);
    include(x, x);
  });
  if (any_lane(unordered)) return {__builtin_nanf(""), __builtin_nanf("")};
  return {across_lanes(low, [](V a, V b) { return min(a, b); }), largest_lane(high)};
}

}  // namespace exactq::kernels::real
