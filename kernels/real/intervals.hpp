#pragma once

#include "kernels/real/directed.hpp"

// Interval arithmetic. Each operation sets `void_lanes` where its operands admit a value with no
// meaning.
namespace exactq::kernels::real {

template <class V>
struct IntervalStream {
  Stream<V> low;
  Stream<V> high;

  EXACTQ_INLINE IntervalStream(Intervals x, Bounds<V>& spare)
      : low(stream_of(x.low, spare.low)), high(stream_of(x.high, spare.high)) {}
  EXACTQ_INLINE Bounds<V> operator()(int64_t at, int64_t lanes) const {
    return {low(at, lanes), high(at, lanes)};
  }
};

// out = operation(streams' intervals..., void_lanes).
template <class V, class Operation, class... Streams>
EXACTQ_INLINE bool map_intervals(IntervalBuffer out, int64_t count, Operation operation,
                                 Streams... streams) {
  Mask<V> void_lanes(false);
  for_each_vector<V>(count, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
    const Bounds<V> result = operation(streams(at, lanes)..., void_lanes);
    store(result.low, out.low + at, lanes);
    store(result.high, out.high + at, lanes);
  });
  return !any_lane(void_lanes);
}

template <class V>
EXACTQ_INLINE Mask<V> holds_zero(Bounds<V> x) {
  return x.low <= V(0) && V(0) <= x.high;
}

template <class V>
EXACTQ_INLINE V magnitude_of(Bounds<V> x) {
  return max(-x.low, x.high);
}

template <class V>
EXACTQ_INLINE Mask<V> is_unbounded(Bounds<V> x) {
  return magnitude_of(x) == V(kInfinity);
}

template <class V>
EXACTQ_INLINE Bounds<V> negated(Bounds<V> x) {
  return {-x.high, -x.low};
}

template <class V>
EXACTQ_INLINE Bounds<V> sum_of(Bounds<V> a, Bounds<V> b, Mask<V>& void_lanes) {
  void_lanes = void_lanes || is_nan(a.low + b.high) || is_nan(a.high + b.low);
  return {add<Toward::Down>(a.low, b.low), add<Toward::Up>(a.high, b.high)};
}

// For each end of a, its sign tells which end of b gives the least product and which the greatest.
template <class V>
EXACTQ_INLINE Bounds<V> product_of(Bounds<V> a, Bounds<V> b, Mask<V>& void_lanes) {
  void_lanes =
      void_lanes || (holds_zero(a) && is_unbounded(b)) || (holds_zero(b) && is_unbounded(a));
  const Mask<V> low_flips = a.low < V(0);
  const Mask<V> high_flips = a.high < V(0);
  return {min(multiply<Toward::Down>(a.low, choose(low_flips, b.high, b.low)),
              multiply<Toward::Down>(a.high, choose(high_flips, b.high, b.low))),
          max(multiply<Toward::Up>(a.low, choose(low_flips, b.low, b.high)),
              multiply<Toward::Up>(a.high, choose(high_flips, b.low, b.high)))};
}

template <class V>
EXACTQ_INLINE Bounds<V> product_by_positive(Bounds<V> a, Bounds<V> b) {
  return {multiply<Toward::Down>(a.low, choose(a.low < V(0), b.high, b.low)),
          multiply<Toward::Up>(a.high, choose(a.high < V(0), b.low, b.high))};
}

template <class V>
EXACTQ_INLINE Bounds<V> quotient_by_positive(Bounds<V> a, Bounds<V> b) {
  return {divide<Toward::Down>(a.low, choose(a.low < V(0), b.low, b.high)),
          divide<Toward::Up>(a.high, choose(a.high < V(0), b.high, b.low))};
}

// A zero divisor is +0. One that may be either negative or not leaves the quotient unbounded.
template <class V>
EXACTQ_INLINE Bounds<V> quotient_of(Bounds<V> a, Bounds<V> b, Mask<V>& void_lanes) {
  void_lanes =
      void_lanes || (holds_zero(a) && holds_zero(b)) || (is_unbounded(a) && is_unbounded(b));
  const Mask<V> flips = b.high < V(0);
  const Mask<V> straddles = b.low < V(0) && !flips;
  const Bounds<V> top{choose(flips, -a.high, a.low), choose(flips, -a.low, a.high)};
  const auto [low, high] = quotient_by_positive<V>(
      top, {abs(choose(flips, b.high, b.low)), abs(choose(flips, b.low, b.high))});
  return {choose(straddles, V(-kInfinity), low), choose(straddles, V(kInfinity), high)};
}

// max(x, 0) + slope * min(x, 0)
template <class V>
EXACTQ_INLINE Bounds<V> leaked(Bounds<V> x, Bounds<V> slope, Mask<V>& void_lanes) {
  const Bounds<V> below = product_of<V>({min(x.low, V(0)), min(x.high, V(0))}, slope, void_lanes);
  return sum_of<V>({max(x.low, V(0)), max(x.high, V(0))}, below, void_lanes);
}

template <class V>
EXACTQ_INLINE Bounds<V> truth_of(Binary comparison, Bounds<V> a, Bounds<V> b) {
  const auto truth = [](Mask<V> certain, Mask<V> possible) {
    return Bounds<V>{one_if<V>(certain), one_if<V>(possible)};
  };
  const Mask<V> same_point = a.low == b.high && a.high == b.low;
  const Mask<V> overlap = a.low <= b.high && b.low <= a.high;
  switch (comparison) {
    case Binary::Less:
      return truth(a.high < b.low, a.low < b.high);
    case Binary::LessOrEqual:
      return truth(a.high <= b.low, a.low <= b.high);
    case Binary::Greater:
      return truth(b.high < a.low, b.low < a.high);
    case Binary::GreaterOrEqual:
      return truth(b.high <= a.low, b.low <= a.high);
    case Binary::NotEqual:
      return truth(!overlap, !same_point);
    default:
      return truth(same_point, overlap);
  }
}

template <class V>
bool enclose_binary(Binary kind, Intervals left, Intervals right, IntervalBuffer out,
                    int64_t count) {
  using I = Bounds<V>;
  using M = Mask<V>;
  I spares[2];
  const IntervalStream<V> lefts(left, spares[0]);
  const IntervalStream<V> rights(right, spares[1]);
  const auto map = [=](auto operation) {
    return map_intervals<V>(out, count, operation, lefts, rights);
  };
  // Scales are the most common factors and divisors, and they need no care for signs or infinities.
  const bool is_scale = right.low.repeats && right.high.repeats && *right.low.data > 0 &&
                        *right.high.data < kInfinity;
  if (is_scale && kind == Binary::Mul) {
    return map([](I a, I b, M&) { return product_by_positive(a, b); });
  }
  // A quotient by an inexact scale is no point either way, and multiplying is quicker.
  if (is_scale && kind == Binary::Div && *right.low.data < *right.high.data &&
      *right.low.data > 0x1p-500 && *right.high.data < 0x1p500) {
    const I inverse = quotient_by_positive<V>({V(1), V(1)}, rights(0, 1));
    return map([=](I a, I, M&) { return product_by_positive(a, inverse); });
  }
  if (is_scale && kind == Binary::Div)
    return map([](I a, I b, M&) { return quotient_by_positive(a, b); });
  switch (kind) {
    case Binary::Add:
      return map([](I a, I b, M& voids) { return sum_of(a, b, voids); });
    case Binary::Sub:
      return map([](I a, I b, M& voids) { return sum_of(a, negated(b), voids); });
    case Binary::Mul:
      return map([](I a, I b, M& voids) { return product_of(a, b, voids); });
    case Binary::Div:
      return map([](I a, I b, M& voids) { return quotient_of(a, b, voids); });
    case Binary::PRelu:
      return map([](I a, I b, M& voids) { return leaked(a, b, voids); });
    case Binary::Min:
      return map([](I a, I b, M&) { return I{min(a.low, b.low), min(a.high, b.high)}; });
    case Binary::Max:
      return map([](I a, I b, M&) { return I{max(a.low, b.low), max(a.high, b.high)}; });
    default:
      return map([kind](I a, I b, M&) { return truth_of(kind, a, b); });
  }
}

template <class V>
bool enclose_unary(Unary kind, Intervals operand, IntervalBuffer out, int64_t count) {
  using I = Bounds<V>;
  using M = Mask<V>;
  I spare;
  const IntervalStream<V> stream(operand, spare);
  const auto map = [=](auto operation) { return map_intervals<V>(out, count, operation, stream); };
  switch (kind) {
    case Unary::Abs:
      return map([](I x, M&) { return I{max(max(x.low, -x.high), V(0)), magnitude_of(x)}; });
    case Unary::Floor:
      return map([](I x, M&) { return I{floor(x.low), floor(x.high)}; });
    case Unary::Ceil:
      return map([](I x, M&) { return I{ceil(x.low), ceil(x.high)}; });
    case Unary::RoundEven:
      return map([](I x, M&) { return I{nearbyint(x.low), nearbyint(x.high)}; });
    case Unary::Truncate:
      return map([](I x, M&) { return I{trunc(x.low), trunc(x.high)}; });
    case Unary::Sqrt:
      return map([](I x, M& voids) {
        voids = voids || x.low < V(0);
        return I{square_root<Toward::Down>(x.low), square_root<Toward::Up>(x.high)};
      });
  }
  return false;
}

// Values too small for Balls become part of the radius.
template <class V>
bool split_intervals(Intervals operand, Balls out, int64_t count) {
  const V smallest(1 / Balls::kLimit);
  Bounds<V> spare;
  const IntervalStream<V> stream(operand, spare);
  Mask<V> too_large(false);
  for_each_vector_rolled<V>(count, [&](int64_t at, int64_t lanes) {
    const Bounds<V> x = stream(at, lanes);
    too_large = too_large || V(Balls::kLimit) < magnitude_of(x);
    const auto raised = [&](V size) { return choose(size == V(0), V(0), max(size, smallest)); };
    const V center = choose(abs(x.low) < smallest, V(0), x.low);
    const V radius = max(add<Toward::Up>(x.high, -center), add<Toward::Up>(center, -x.low));
    store(center, out.center + at, lanes);
    store(raised(radius), out.radius + at, lanes);
    store(raised(magnitude_of(x)), out.magnitude + at, lanes);
  });
  return !any_lane(too_large);
}

}  // namespace exactq::kernels::real
