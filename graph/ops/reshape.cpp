#include <algorithm>

#include "graph/limits.hpp"
#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {

void read_reshape(NodeReader& node) {
  constexpr int64_t kInferred = -1;
  const Operand x = node.input(0);
  const Integers given = node.integer_input(1);
  const auto misfit = [&] {
    return BadInput("cannot reshape {} to {}", to_string(x.shape), to_string(given));
  };
  Shape shape = given;
  const bool zero_is_a_size = node.flag("allowzero");
  for (size_t axis = 0; axis < shape.size() && !zero_is_a_size; ++axis) {
    if (shape[axis] != 0) continue;
    if (axis >= x.shape.size()) throw misfit();
    shape[axis] = x.shape[axis];
  }
  const auto inferred = std::ranges::find(shape, kInferred);
  if (inferred != shape.end()) *inferred = 1;
  limits::check_shape(shape);
  if (inferred != shape.end()) {
    if (element_count(shape) == 0) throw misfit();
    *inferred = x.size() / element_count(shape);
  }
  if (element_count(shape) != x.size()) throw misfit();
  node.output(node.reshape(x, shape));
}

void read_flatten(NodeReader& node) {
  const Operand x = node.input(0);
  const int64_t axis = node.integer("axis", 1);
  const AxisSplit split =
      split_at(x.shape, axis == x.rank() ? x.rank() : checked_axis(axis, x.rank()), x.rank());
  node.output(node.reshape(x, {split.outer, split.length}));
}

void read_squeeze(NodeReader& node) {
  const Operand x = node.input(0);
  Shape shape = x.shape;
  if (const std::optional<Integers> given = node.attribute_or_input("axes", 1, 13)) {
    const std::vector<int> axes = checked_axes(*given, x.rank());
    require_shape(x, with_unit_axes(shape, axes), "input");
    shape = without_axes(shape, axes);
  } else {
    std::erase(shape, 1);
  }
  node.output(node.reshape(x, shape));
}

void read_unsqueeze(NodeReader& node) {
  const Operand x = node.input(0);
  const std::optional<Integers> given = node.attribute_or_input("axes", 1, 13);
  if (!given) throw BadInput("the axes are missing");
  if (std::ssize(*given) > limits::kRank)
    throw BadInput("its rank is past the limit of {}", limits::kRank);
  std::vector<int> axes = checked_axes(*given, x.rank() + static_cast<int>(given->size()));
  std::ranges::sort(axes);
  Shape shape = x.shape;
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  node.output(node.reshape(x, shape));
}

}  // namespace exactq::ops
