#pragma once

#include "rewriter/export/emitter.hpp"

// How each kind of step is written, by the file that has it.
namespace exactq::exporter {

// movement.cpp
Integers reshaped(Emitter& emitter, const Integers& x, const Shape& to);
Integers moved(Emitter& emitter, const op::Move& move, const Integers& x, const Integers& fill,
               const Shape& to);
// `pads` is as ONNX's Pad has it.
Integers padded(FragmentWriter& writer, const Integers& x, const Shape& pads, int64_t fill);

// products.cpp
Integers convolved(Emitter& emitter, const op::Conv& conv, const Integers& x,
                   const Integers& weights, const plan::Step& step);
Integers matrix_product(FragmentWriter& writer, const Integers& a, const Integers& b,
                        const plan::Step& step);
// Sums `x` by the weights, with these attributes of ConvInteger.
Integers convolved_in_planes(FragmentWriter& writer, const Integers& x, const Integers& weights,
                             const ModelBuilder::Attributes& attributes, const plan::Step& step);

// windows.cpp
ModelBuilder::Attributes attributes_of(const op::Conv& conv);
// The same for a step of the plan. Padding that follows a symbolic size is left to the runtime.
ModelBuilder::Attributes attributes_of(const Emitter& emitter, const op::Conv& conv);
// Throws Inexpressible if a window of the region is placed by a symbolic size.
void require_fixed_windows(const Emitter& emitter);

// reductions.cpp
Integers pooled(Emitter& emitter, const op::Pool& pool, const Integers& x, const plan::Step& step);
Integers reduced(FragmentWriter& writer, const op::Reduce& reduce, const Integers& x,
                 const plan::Step& step);
Integers ranked(FragmentWriter& writer, const op::TopK& top, const Integers& x,
                const plan::Step& step);

// rounding.cpp
Integers rounded(FragmentWriter& writer, const plan::Formula& formula,
                 const std::vector<Integers>& operands);

// lookups.cpp: `places` are the operands, counted from the low ends of their ranges.
Integers tabulated(FragmentWriter& writer, const plan::Table& table,
                   const std::vector<Integers>& places);
Integers searched(FragmentWriter& writer, const plan::Staircase& staircase, const Integers& x);

// ratio.cpp
Integers divided(FragmentWriter& writer, const plan::Ratio& ratio,
                 const std::vector<Integers>& operands);

// qlinear.cpp: a Requantize and the product before it, if one QLinear operator can stand for both.
std::optional<Integers> as_qlinear(Emitter& emitter, Slot slot);

}  // namespace exactq::exporter
