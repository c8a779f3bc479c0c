#pragma once

#include "kernels/real/lanes.hpp"

// Elementwise IEEE 754 operations.
namespace exactq::kernels::real {

// out = operation(operands...).
template <class V, class Operation, class... Operands>
EXACTQ_INLINE void map_values(Lane<V>* out, int64_t count, Operation operation,
                              Operands... operands) {
  V spares[sizeof...(Operands)];
  auto next_spare = [&, used = 0]() mutable -> V& { return spares[used++]; };
  [&](auto... streams) {
    for_each_vector<V>(count, [&](int64_t at, int64_t lanes) {
      store(operation(streams(at, lanes)...), out + at, lanes);
    });
  }(stream_of(operands, next_spare())...);
}

template <class V>
void apply_unary(Unary kind, Values<Lane<V>> values, Lane<V>* out, int64_t count) {
  const auto map = [&](auto operation) { map_values<V>(out, count, operation, values); };
  switch (kind) {
    case Unary::Abs:
      return map([](V x) { return abs(x); });
    case Unary::Floor:
      return map([](V x) { return floor(x); });
    case Unary::Ceil:
      return map([](V x) { return ceil(x); });
    case Unary::RoundEven:
      return map([](V x) { return nearbyint(x); });
    case Unary::Truncate:
      return map([](V x) { return trunc(x); });
    case Unary::Sqrt:
      return map([](V x) { return sqrt(x); });
  }
}

// Equal values have equal bits, but for the two zeros, of which -0 is the lesser.
template <class V>
EXACTQ_INLINE V least_of(V a, V b) {
  return choose(a == b, __builtin_bit_cast(V, bits_as<Bits<V>>(a) | bits_as<Bits<V>>(b)),
                min(a, b));
}

template <class V>
EXACTQ_INLINE V greatest_of(V a, V b) {
  return choose(a == b, __builtin_bit_cast(V, bits_as<Bits<V>>(a) & bits_as<Bits<V>>(b)),
                max(a, b));
}

template <class V>
bool apply_binary(Binary kind, Values<Lane<V>> left, Values<Lane<V>> right, Lane<V>* out,
                  int64_t count) {
  const auto map = [=](auto operation) {
    map_values<V>(out, count, operation, left, right);
    return true;
  };
  const auto map_ordered = [=](auto operation) {
    Mask<V> unordered(false);
    const auto checked = [&](V a, V b) {
      unordered = unordered || is_nan(a) || is_nan(b);
      return operation(a, b);
    };
    map_values<V>(out, count, checked, left, right);
    return !any_lane(unordered);
  };
  switch (kind) {
    case Binary::Add:
      return map([](V a, V b) { return a + b; });
    case Binary::Sub:
      return map([](V a, V b) { return a - b; });
    case Binary::Mul:
      return map([](V a, V b) { return a * b; });
    case Binary::Div:
      return map([](V a, V b) { return a / b; });
    case Binary::Min:
      return map_ordered([](V a, V b) { return least_of(a, b); });
    case Binary::Max:
      return map_ordered([](V a, V b) { return greatest_of(a, b); });
    case Binary::PRelu:
      return map([](V a, V b) { return choose(a < V(0), a * b, a); });
    case Binary::Equal:
      return map([](V a, V b) { return one_if<V>(a == b); });
    case Binary::NotEqual:
      return map([](V a, V b) { return one_if<V>(!(a == b)); });
    case Binary::Less:
      return map([](V a, V b) { return one_if<V>(a < b); });
    case Binary::LessOrEqual:
      return map([](V a, V b) { return one_if<V>(a <= b); });
    case Binary::Greater:
      return map([](V a, V b) { return one_if<V>(b < a); });
    case Binary::GreaterOrEqual:
      return map([](V a, V b) { return one_if<V>(b <= a); });
  }
  return false;
}

template <class V>
void select_values(Values<Lane<V>> conditions, Values<Lane<V>> left, Values<Lane<V>> right,
                   Lane<V>* out, int64_t count) {
  const auto select = [](V condition, V a, V b) { return choose(condition == V(0), b, a); };
  map_values<V>(out, count, select, conditions, left, right);
}

// clamp(round_ties_to_even(x) + zero_point, limits). A sum that is rounded is far past the limits.
template <class V>
EXACTQ_INLINE V code_of(V x, V zero_point, Bounds<Lane<V>> limits) {
  return clamp(nearbyint(x) + zero_point, V(limits.low), V(limits.high));
}

template <class V>
bool quantize_values(Values<Lane<V>> values, Values<Lane<V>> scales, Values<Lane<V>> zero_points,
                     Bounds<Lane<V>> limits, Lane<V>* out, int64_t count) {
  Mask<V> meaningless(false);
  const auto quantize = [&](V x, V scale, V zero_point) {
    const V quotient = x / scale;
    meaningless = meaningless || is_nan(quotient);
    return code_of(quotient, zero_point, limits);
  };
  map_values<V>(out, count, quantize, values, scales, zero_points);
  return !any_lane(meaningless);
}

}  // namespace exactq::kernels::real
