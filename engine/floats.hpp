#pragma once

#include "engine/workspace.hpp"
#include "rewriter/plan/plan.hpp"

// The steps between float32 and codes.
namespace exactq::engine {

// Whether `quantize` takes these: float32 to at most 8 bits, with one scale that has a meaning.
bool can_quantize(const op::Quantize& op, std::span<const View> operands, DataType type);

// Nothing if some value is NaN.
std::optional<View> quantize(Workspace& workspace, std::span<const View> operands, DataType type);

View dequantize(Workspace& workspace, const Array<float>& scale, const View& input,
                const Dims& shape);

}  // namespace exactq::engine
