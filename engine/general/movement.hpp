#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/operators.hpp"
#include "graph/tensor.hpp"

// Operators that copy elements of any type as they are. `shape` is the result's.
namespace exactq::engine::general {

bool has_fill(const op::Move& op);

// `fill` has x's type and one element; without it, the fill has all bits zero.
Tensor move(const op::Move& op, const Tensor& x, const Tensor& fill, Shape shape);

// The offsets of `count` elements that lie `stride` apart.
std::vector<int64_t> strided(int64_t count, int64_t stride);

// x, seen as [batches, rows, columns], with the last two swapped.
Tensor transpose(const Tensor& x, int64_t rows, int64_t columns, Shape shape);

// The parts have one type.
Tensor concat(const std::vector<Tensor>& parts, int axis, Shape shape);

// x at `positions` of the axis, each of which is within it.
Tensor take(const Tensor& x, int axis, std::span<const int64_t> positions, Shape shape);

// The same for positions that may count from the end. Nothing if one is out of range.
std::optional<Tensor> gather(const Tensor& x, int axis, std::vector<int64_t> positions,
                             Shape shape);

}  // namespace exactq::engine::general
