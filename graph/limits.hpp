#pragma once

#include <cstdint>

#include "graph/shape.hpp"

// The sizes past which a model is refused, before any memory is taken for it.
namespace exactq::limits {

// In one tensor. Every size and window attribute obeys it too, so the product of two fits int64.
inline constexpr int64_t kElements = (int64_t{1} << 31) - 1;
inline constexpr int64_t kRank = 32;
// After local functions are inlined.
inline constexpr int64_t kNodes = 1 << 20;
inline constexpr int64_t kFunctionNesting = 64;
// What a model may make beyond its file: inlined functions, or folded constants and offset tables.
inline constexpr int64_t kComputedBytes = int64_t{1} << 31;
// The weights along one axis of a Resize.
inline constexpr int64_t kResizeTaps = 1 << 20;

// Throws BadInput for a negative size, or a shape past the limits.
void check_shape(const Shape& shape);

}  // namespace exactq::limits
