#pragma once

#include "kernels/real/directed.hpp"

// Arithmetic on Wide numbers. u is 2^-53. No bound assumes that a tail is small. A result that
// overflows or may have no meaning gets a part that is not finite, and passes that on.
namespace exactq::kernels::real {

// Makes up for up to 30 roundings in the computation of a radius.
inline constexpr double kRadiusGrowth = 1 + 0x1p-48;
// More than all underflows in one product, and yet its square is no subnormal, which would be slow.
inline constexpr double kProductUnderflow = 0x1p-500;

template <class V>
struct WideStream {
  Wide<Stream<V>> parts;

  EXACTQ_INLINE WideStream(const WideValues& x, Wide<V>& spare)
      : parts{stream_of(x.head, spare.head), stream_of(x.tail, spare.tail),
              stream_of(x.radius, spare.radius)} {}
  EXACTQ_INLINE Wide<V> operator()(int64_t at, int64_t lanes) const {
    return {parts.head(at, lanes), parts.tail(at, lanes), parts.radius(at, lanes)};
  }
};

template <class V>
EXACTQ_INLINE Wide<V> exactly(V x) {
  return {x, V(0), V(0)};
}

template <class V>
EXACTQ_INLINE V size_of(Wide<V> x) {
  return abs(x.head) + abs(x.tail) + x.radius;
}

// Knuth's two-sum: the same number, with all in the head that fits there.
template <class V>
EXACTQ_INLINE Wide<V> gathered(Wide<V> x) {
  const V head = x.head + x.tail;
  const V taken = head - x.head;
  return {head, (x.head - (head - taken)) + (x.tail - taken), x.radius};
}

// Two additions round, each by at most u of its result. Their errors are multiples of 2^-1074, so
// with 2 u the bound survives its own underflow.
template <class V>
EXACTQ_INLINE Wide<V> plus(Wide<V> a, Wide<V> b) {
  const Wide<V> heads = gathered<V>({a.head, b.head, V(0)});
  const V part = heads.tail + b.tail;
  const V tail = a.tail + part;
  const V added = multiply_add(abs(part) + abs(tail), V(0x1p-52), b.radius);
  return {heads.head, tail, (a.radius + added) * V(kRadiusGrowth)};
}

template <class V>
EXACTQ_INLINE Wide<V> minus(Wide<V> a, Wide<V> b) {
  return plus<V>(a, {-b.head, -b.tail, b.radius});
}

// (1) The centers' product is head + residual + a.head * b.tail + a.tail * (b.head + b.tail).
// (2) Each of the last three terms is rounded at most four times on its way into the tail, so 8 u
//     of their magnitudes covers that.
// (3) The radii add at most |a's center| * b.radius + a.radius * size_of(b).
// (4) Nothing underflows if a factor is exactly zero.
template <class V>
EXACTQ_INLINE Wide<V> times(Wide<V> a, Wide<V> b) {
  const V head = a.head * b.head;
  const V residual = fused(a.head, b.head, -head);
  const V first = a.head * b.tail;
  const V second = a.tail * (b.head + b.tail);
  const V rounding = (abs(residual) + abs(first) + abs(second)) * V(0x1p-50);
  const V center = abs(a.head) + abs(a.tail);
  const V size = size_of(b);
  const V underflow = choose(min(center + a.radius, size) == V(0), V(0), V(kProductUnderflow));
  const V radius = multiply_add(center, b.radius, multiply_add(a.radius, size, rounding));
  return {head, residual + first + second, multiply_add(radius, V(kRadiusGrowth), underflow)};
}

// Adds `error` to the radius where `holds`, and voids the other lanes.
template <class V>
EXACTQ_INLINE Wide<V> widened_if(Mask<V> holds, Wide<V> x, V error) {
  const V radius = (x.radius + error + V(kProductUnderflow)) * V(kRadiusGrowth);
  return {x.head, x.tail, choose(holds, radius, V(kInfinity))};
}

// For any q, let d = 1 - q x. Then 1 / x = q + q (d + d^2 / (1 - d)), and for |d| < 1/4 the last
// fraction is below 2 d^2.
template <class V>
EXACTQ_INLINE Wide<V> reciprocal_of(Wide<V> x) {
  const Wide<V> guess = exactly(V(1) / x.head);
  const Wide<V> defect = gathered(minus(exactly(V(1)), times(guess, x)));
  const V size = size_of(defect);
  return plus(guess, times(guess, widened_if<V>(size < V(0.25), defect, V(2) * size * size)));
}

// For any s > 0, let d = x / s^2 - 1. Then sqrt(x) = s sqrt(1 + d), and for |d| < 1/4 that root is
// within d^2 of 1 + d / 2.
template <class V>
EXACTQ_INLINE Wide<V> root_of(Wide<V> x) {
  const Wide<V> guess = exactly(sqrt(x.head));
  const Wide<V> ratio = times(x, reciprocal_of(times(guess, guess)));
  const Wide<V> defect = gathered(minus(ratio, exactly(V(1))));
  const V size = size_of(defect);
  const Wide<V> half = times(defect, exactly(V(0.5)));
  return plus(guess, times(guess, widened_if<V>(size < V(0.25), half, size * size)));
}

// For any q > 0, let d = 1 - q^2 x. Then 1 / sqrt(x) = q / sqrt(1 - d), and for |d| < 1/4 that last
// factor is within d^2 of 1 + d / 2.
template <class V>
EXACTQ_INLINE Wide<V> inverse_root_of(Wide<V> x) {
  const Wide<V> guess = exactly(V(1) / sqrt(x.head));
  const Wide<V> defect = gathered(minus(exactly(V(1)), times(times(guess, guess), x)));
  const V size = size_of(defect);
  const Wide<V> half = times(defect, exactly(V(0.5)));
  return plus(guess, times(guess, widened_if<V>(size < V(0.25), half, size * size)));
}

template <class V>
EXACTQ_INLINE Bounds<V> ends_of(Wide<V> x) {
  return {add<Toward::Down>(x.head, add<Toward::Down>(x.tail, -x.radius)),
          add<Toward::Up>(x.head, add<Toward::Up>(x.tail, x.radius))};
}

template <class V>
EXACTQ_INLINE void store_wide(Wide<V> x, WideBuffer out, int64_t at, int64_t lanes) {
  store(x.head, out.head + at, lanes);
  store(x.tail, out.tail + at, lanes);
  store(x.radius, out.radius + at, lanes);
}

template <class V, int kDistance = kLanes<V> / 2>
EXACTQ_INLINE Wide<V> plus_across_lanes(Wide<V> x) {
  if constexpr (kDistance == 0) {
    return x;
  } else {
    const auto swapped = [](V part) {
      return swap_lanes<kDistance>(part, std::make_integer_sequence<int, kLanes<V>>());
    };
    return plus_across_lanes<V, kDistance / 2>(
        plus<V>(x, {swapped(x.head), swapped(x.tail), swapped(x.radius)}));
  }
}

// x, with zeros in the lanes from `count` on.
template <class V>
EXACTQ_INLINE Wide<V> first_lanes(Wide<V> x, int64_t count) {
  return {first_lanes(x.head, count, V(0)), first_lanes(x.tail, count, V(0)),
          first_lanes(x.radius, count, V(0))};
}

template <class V>
void sum_wide(const WideValues& terms, WideBuffer out, int64_t count) {
  Wide<V> spare;
  const WideStream<V> stream(terms, spare);
  Wide<V> total = exactly(V(0));
  for_each_vector_rolled<V>(count, [&](int64_t at, int64_t lanes) {
    total = plus(total, first_lanes(stream(at, lanes), lanes));
  });
  store_wide(gathered(plus_across_lanes(total)), out, 0, 1);
}

template <class V>
void compute_wide(WideOperation kind, const WideValues& left, const WideValues& right,
                  WideBuffer out, int64_t count) {
  using W = Wide<V>;
  W spare[2];
  const WideStream<V> a(left, spare[0]);
  const WideStream<V> b(right, spare[1]);
  const auto map = [=](auto operation) {
    for_each_vector_rolled<V>(count, [&](int64_t at, int64_t lanes) EXACTQ_INLINE_LAMBDA {
      store_wide(operation(a(at, lanes), b(at, lanes)), out, at, lanes);
    });
  };
  switch (kind) {
    case WideOperation::Add:
      return map([](W x, W y) { return gathered(plus(x, y)); });
    case WideOperation::Sub:
      return map([](W x, W y) { return gathered(minus(x, y)); });
    case WideOperation::Mul:
      return map([](W x, W y) { return times(x, y); });
    case WideOperation::Reciprocal:
      return map([](W x, W) { return gathered(reciprocal_of(x)); });
    case WideOperation::Sqrt:
      return map([](W x, W) { return gathered(root_of(x)); });
    case WideOperation::Sum:
      return sum_wide<V>(left, out, count);
  }
}

template <class V>
bool narrow_wide(const WideValues& operand, IntervalBuffer out, int64_t count) {
  Wide<V> spare;
  const WideStream<V> stream(operand, spare);
  Mask<V> is_void(false);
  for_each_vector_rolled<V>(count, [&](int64_t at, int64_t lanes) {
    const Wide<V> x = stream(at, lanes);
    is_void = is_void || !(size_of(x) < V(kLargest / 4));
    const Bounds<V> ends = ends_of(x);
    store(ends.low, out.low + at, lanes);
    store(ends.high, out.high + at, lanes);
  });
  return !any_lane(is_void);
}

}  // namespace exactq::kernels::real
