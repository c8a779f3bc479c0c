#pragma once

#include "engine/general/chunks.hpp"

namespace exactq::engine::general {

// Of a stored tensor to integer codes. False if a scale or an element has no meaning.
bool quantize(const op::Quantize& op, const std::vector<Operand>& operands, Operand& result,
              const real::Kernels& kernels);

// False unless x and its scale are finite.
bool compute_parameter(const op::DynamicParameter& op, const Operand& x, Operand& result,
                       const real::Kernels& kernels);

}  // namespace exactq::engine::general
