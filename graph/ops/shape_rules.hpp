#pragma once

#include <string_view>

#include "graph/ops/node_reader.hpp"

// The checks that many readers share. Each throws BadInput.
namespace exactq::ops {

// Counts a negative axis from the end.
int checked_axis(int64_t axis, int rank);
// In the order given; none may repeat.
std::vector<int> checked_axes(const Integers& axes, int rank);
// From `first` up to, not including, `end`.
std::vector<int> axes_between(int first, int end);

Shape checked_broadcast(const Shape& a, const Shape& b);
void require_broadcasts_to(const Operand& x, const Shape& shape, std::string_view what);
void require_shape(const Operand& x, const Shape& shape, std::string_view what);
void require_rank_at_least(const Operand& x, int rank);
void require_count(size_t count, size_t expected, std::string_view what);
// From `low` up to the limit on sizes, so that the product of two cannot overflow.
int64_t checked_size(int64_t value, int64_t low, std::string_view what);

// A tensor of one element, in the shape [].
Operand as_scalar(NodeReader& node, const Operand& x, std::string_view what);

// `shape` with the axes at size 1, or without them.
Shape with_unit_axes(Shape shape, const std::vector<int>& axes);
Shape without_axes(const Shape& shape, const std::vector<int>& axes);

// For a positive divisor.
inline int64_t divide_down(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
inline int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }

// The result must fit int64.
int64_t round_down(const Rational& value);
inline int64_t round_up(const Rational& value) { return -round_down(-value); }

}  // namespace exactq::ops
