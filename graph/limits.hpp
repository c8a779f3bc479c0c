#pragma once

#include <cstdint>

#include "graph/shape.hpp"

// The sizes past which a model is refused, before any memory is taken for it.
namespace exactq::limits {

// In one tensor. Every size and window attribute obeys it too, so the product of two fits int64.
inline constexpr int64_t kElements = (int64_t{1} << 31) - 1;
inline constexpr int64_t kRank = 32;
// Nodes, after local functions are inlined; and initializers.
inline constexpr int64_t kNodes = 1 << 20;
inline constexpr int64_t kFunctionNesting = 64;
inline constexpr int64_t kGraphNesting = 30;
// The size that the inlined bodies of local functions would have in a file.
inline constexpr int64_t kInlinedBytes = int64_t{1} << 29;
// Folded constants and offset tables: this much, and more for each byte of the model's own tensors.
inline constexpr int64_t kComputedBytes = int64_t{1} << 31;
inline constexpr int64_t kComputedBytesForEachGiven = 16;
// A file of settings.
inline constexpr int64_t kTextBytes = 1 << 24;
// The positions of a pool's window, unless its input has more.
inline constexpr int64_t kWindow = 1 << 20;
// The weights along one axis of a Resize.
inline constexpr int64_t kResizeTaps = 1 << 20;

// Throws BadInput for a negative size, or a shape past the limits.
void check_shape(const Shape& shape);

}  // namespace exactq::limits
