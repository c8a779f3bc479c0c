#pragma once

#include "engine/general/chunks.hpp"

namespace exactq::engine::general {

// Of a stored tensor to integer codes. False if a scale or an element has no meaning.
bool quantize(const op::Quantize& op, const std::vector<Operand>& operands, Operand& result,
              const real::Kernels& kernels);

// A scale or zero point, in a shape that broadcasts to the data's.
Operand spread(const Operand& parameter, op::Granularity granularity, const Shape& shape);

}  // namespace exactq::engine::general
