#pragma once

#include <cstdint>

namespace exactq::oracle {

enum class Order : uint8_t {
  Less,
  Equal,
  Greater,
  Unordered,  // One of the two is NaN.
  Unknown,    // Their enclosures overlap.
};

inline Order order_of(double a, double b) {
  if (a < b) return Order::Less;
  if (a > b) return Order::Greater;
  return a == b ? Order::Equal : Order::Unordered;
}

}  // namespace exactq::oracle
