#pragma once

#include <optional>

#include "engine/general/chunks.hpp"

// Operators that put values in order. Each value lies between its entries in `low` and `high`,
// which are one operand if the values are exact. An index that this leaves open is a close call.
namespace exactq::engine::general {

using Decided = Estimator::Result;

// TopK's indices, as int64.
Decided top_indices(const op::TopK& op, const Operand& low, const Operand& high, const Shape& shape,
                    const real::Kernels& kernels);

// TopK's values, of exact ones, as x holds them.
Tensor top_values(const op::TopK& op, const Operand& x, const Shape& shape,
                  const real::Kernels& kernels);

// Pool's indices, as int64. Nothing if a window holds only pads.
std::optional<Decided> pool_indices(const op::Pool& op, const Operand& low, const Operand& high,
                                    const Shape& shape, const real::Kernels& kernels);

}  // namespace exactq::engine::general
