#pragma once

#include "oracle/numbers/ball.hpp"
#include "oracle/numbers/exact.hpp"
#include "oracle/numbers/interval.hpp"

// Functions that all number types build from their own primitives.
namespace exactq::oracle {

template <class Number>
Number clamp(const Number& x, const Number& low, const Number& high) {
  return min(max(x, low), high);
}

// Unlike x * x, never negative for an enclosure around zero.
template <class Number>
Number square(const Number& x) {
  const Number magnitude = abs(x);
  return magnitude * magnitude;
}

template <class Number>
Number floor(const Number& x) {
  const Number nearest = round_to_integer(x);
  const Order order = compare(x, nearest);
  if (order == Order::Unknown) return hull(nearest - Number(1.0), nearest);
  return order == Order::Less ? nearest - Number(1.0) : nearest;
}

// 1 if `holds` for the order, else 0.
template <class Number, class Predicate>
Number truth(Order order, Predicate holds) {
  return order == Order::Unknown ? Number::unknown() : Number(holds(order) ? 1.0 : 0.0);
}

// x where it is not negative, else slope * x.
template <class Number>
Number leaky(const Number& x, const Number& slope) {
  const Order sign = sign_of(x);
  if (sign == Order::Unknown) return max(x, Number(0.0)) + slope * min(x, Number(0.0));
  return sign == Order::Less ? slope * x : x;
}

}  // namespace exactq::oracle
