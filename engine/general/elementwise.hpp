#pragma once

#include <optional>
#include <vector>

#include "engine/general/chunks.hpp"

namespace exactq::engine::general {

// Nothing for Pow. And, Or and Xor are for truth values only.
std::optional<real::Binary> kernel_kind(op::Binary::Kind kind);

// An Affine, Unary, Binary, Clip, Where or Cast of exact values into `result`. False if some
// element has no meaning, or the operator is not one that hardware computes exactly. Integer
// results lie within `range` if there is one, and wrap if not.
bool apply_elementwise(const Operator& op, const std::vector<Operand>& operands,
                       std::optional<Range> range, Operand& result, const real::Kernels& kernels);

// One chunk of a Unary, a Binary or a Clip on stored float32. False as for apply_elementwise.
bool apply_to_floats(const Operator& op, std::span<const real::Values<float>> operands, float* out,
                     int64_t count, const real::Kernels& kernels);

}  // namespace exactq::engine::general
