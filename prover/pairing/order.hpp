#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "graph/operators.hpp"
#include "graph/tensor.hpp"

namespace exactq::prover::pairing {

// For each element, the row-major index of the element that it is taken from, or op::Move::kFill.
// Null stands for 0, 1, 2, ...
struct Order {
  std::shared_ptr<const std::vector<int32_t>> sources;

  int64_t operator[](int64_t index) const { return sources ? (*sources)[index] : index; }
  bool fills() const { return sources && std::ranges::count(*sources, op::Move::kFill) != 0; }
  bool operator==(const Order& other) const {
    return sources == other.sources || (sources && other.sources && *sources == *other.sources);
  }
};

// Null if it takes all of `available` elements in their order.
Order simplified(Order order, int64_t available);
bool is_permutation(const Order& order, int64_t available);
// `inner`, and then `outer`.
Order composed(const Order& inner, const Order& outer);
Order inverted(const Order& permutation);

// The order in which broadcasting repeats the elements of `from`.
Order broadcast_order(const Shape& from, const Shape& to);
Order order_of(const op::Move& move);

// Element i of the result is element order[i] of the tensor, or zero for a fill.
Tensor gathered(const Tensor& tensor, const Order& order, const Shape& shape);

}  // namespace exactq::prover::pairing
