#pragma once

#include "engine/general/chunks.hpp"

// Sums of products in doubles, in an order that does not depend on the threads. No tensor is empty.
// `result` holds float64, or integers if every sum is exact.
namespace exactq::engine::general {

void multiply(const op::MatMul& op, const Operand& a, const Operand& b, Operand& result,
              const real::Kernels& kernels);

// Without a bias.
void multiply(const op::Conv& op, const Operand& x, const Operand& weights, Operand& result,
              const real::Kernels& kernels);

}  // namespace exactq::engine::general
