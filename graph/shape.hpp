#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace exactq {

using Shape = std::vector<int64_t>;

int64_t element_count(std::span<const int64_t> shape);
std::string to_string(const Shape& shape);
Shape row_major_strides(const Shape& shape);
Shape coordinates_of(int64_t index, const Shape& shape);

// NumPy's rule; nothing if the two do not broadcast.
std::optional<Shape> broadcast(const Shape& a, const Shape& b);

// `shape` with leading ones up to `rank`.
Shape with_rank(Shape shape, size_t rank);

// For each axis of `to`, the step through a row-major `from` that is broadcast to it.
Shape broadcast_strides(const Shape& from, const Shape& to);

// The row-major index in `from` of the element that broadcasting puts at `index` of `to`.
int64_t broadcast_index(int64_t index, const Shape& from, const Shape& to);

// A shape seen as [outer, length, inner] around the axes from `first` up to, not including, `end`.
struct AxisSplit {
  int64_t outer;
  int64_t length;
  int64_t inner;
};
AxisSplit split_at(const Shape& shape, int first, int end);
inline AxisSplit split_at(const Shape& shape, int axis) { return split_at(shape, axis, axis + 1); }

}  // namespace exactq
