#pragma once

#include "oracle/site.hpp"

// Movement of stored tensors, which copies bits and needs no arithmetic.
namespace exactq::oracle {

// `fill` may be null, for zero.
Tensor moved(const op::Move& move, const Tensor& x, const Tensor* fill, const Shape& shape);

// The node's output if it only moves stored elements, else an empty tensor.
Tensor copied(const Site& site);

}  // namespace exactq::oracle
