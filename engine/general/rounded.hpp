#pragma once

#include <memory>

#include "engine/general/shortcut.hpp"

namespace exactq::engine::general {

// The kernel for an operator on stored float32, if it has one.
std::optional<real::FloatFunction> float_function_of(const plan::Step& step);

// For rounding the enclosure `slot` to float32. Null unless it is a function, a Softmax, a
// Normalize or a MatMul of stored float32, or a scaled int32.
std::unique_ptr<Shortcut> match_rounded(const plan::Plan& plan, plan::Slot slot,
                                        const real::Kernels& kernels);

}  // namespace exactq::engine::general
