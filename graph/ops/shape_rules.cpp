#include "graph/ops/shape_rules.hpp"

#include <algorithm>

#include "graph/limits.hpp"

namespace exactq::ops {

int checked_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    throw BadInput("axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> checked_axes(const Integers& axes, int rank) {
  std::vector<int> result;
  for (const int64_t given : axes) {
    const int axis = checked_axis(given, rank);
    if (std::ranges::count(result, axis) != 0) throw BadInput("axis {} is given twice", axis);
    result.push_back(axis);
  }
  return result;
}

std::vector<int> axes_between(int first, int end) {
  std::vector<int> axes;
  for (int axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Shape checked_broadcast(const Shape& a, const Shape& b) {
  if (std::optional<Shape> shape = broadcast(a, b)) return *std::move(shape);
  throw BadInput("shapes {} and {} do not broadcast", to_string(a), to_string(b));
}

void require_broadcasts_to(const Operand& x, const Shape& shape, std::string_view what) {
  if (broadcast(x.shape, shape) != shape) {
    throw BadInput("the {} has shape {}, which does not broadcast to {}", what, to_string(x.shape),
                   to_string(shape));
  }
}

void require_shape(const Operand& x, const Shape& shape, std::string_view what) {
  if (x.shape != shape) {
    throw BadInput("the {} has shape {}, not {}", what, to_string(x.shape), to_string(shape));
  }
}

void require_rank_at_least(const Operand& x, int rank) {
  if (x.rank() < rank) {
    throw BadInput("an input has shape {}, but needs rank {} or more", to_string(x.shape), rank);
  }
}

void require_count(size_t count, size_t expected, std::string_view what) {
  if (count != expected) throw BadInput("{} has {} entries, not {}", what, count, expected);
}

int64_t checked_size(int64_t value, int64_t low, std::string_view what) {
  if (value < low || value > limits::kElements) {
    throw BadInput("{} is {}, outside the limits of {} to {}", what, value, low, limits::kElements);
  }
  return value;
}

Operand as_scalar(NodeReader& node, const Operand& x, std::string_view what) {
  if (x.size() != 1) require_shape(x, {}, what);
  return node.reshape(x, {});
}

Shape with_unit_axes(Shape shape, const std::vector<int>& axes) {
  for (const int axis : axes) shape[axis] = 1;
  return shape;
}

Shape without_axes(const Shape& shape, const std::vector<int>& axes) {
  Shape result;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(axes, axis) == 0) result.push_back(shape[axis]);
  }
  return result;
}

int64_t round_down(const Rational& value) {
  BigInt result;
  mpz_fdiv_q(result.get_mpz_t(), value.get_num_mpz_t(), value.get_den_mpz_t());
  return result.get_si();
}

}  // namespace exactq::ops
