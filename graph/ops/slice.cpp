#include <algorithm>
#include <numeric>

#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

struct Stretch {
  int64_t start = 0;
  int64_t step = 1;
  int64_t length = 0;
};

Stretch clamped_stretch(int64_t size, int64_t start, int64_t end, int64_t step) {
  if (step == 0) throw BadInput("a step is zero");
  if (size == 0) return {};
  step = std::clamp(step, -size, size);
  const int64_t last = step > 0 ? size : size - 1;
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
  const int64_t length = step > 0 ? divide_up(end - start, step) : divide_up(start - end, -step);
  return {start, step, std::max<int64_t>(length, 0)};
}

std::vector<Stretch> whole_axes(const Shape& shape) {
  std::vector<Stretch> stretches;
  for (const int64_t size : shape) stretches.push_back({.length = size});
  return stretches;
}

Operand slice(NodeReader& node, const Operand& x, const std::vector<Stretch>& stretches) {
  Shape shape;
  for (const Stretch& stretch : stretches) shape.push_back(stretch.length);
  return move_along_axes(node, x, shape, [&](int axis, int64_t position) {
    return stretches[axis].start + position * stretches[axis].step;
  });
}

Integers split_lengths(NodeReader& node, int64_t size) {
  const auto parts = static_cast<int64_t>(node.output_count());
  const std::optional<int64_t> stated_parts = node.attribute<int64_t>("num_outputs");
  if (const std::optional<Integers> given = node.attribute_or_input("split", 1, 13)) {
    if (stated_parts) throw BadInput("has both split and num_outputs");
    require_count(given->size(), parts, "split");
    return *given;
  }
  if (!stated_parts && node.opset() >= 18) throw BadInput("needs either split or num_outputs");
  if (stated_parts.value_or(parts) != parts) {
    throw BadInput("num_outputs is {}, but it has {} outputs", *stated_parts, parts);
  }
  Integers lengths(parts, divide_up(size, parts));
  // Only num_outputs allows a shorter last part.
  if (stated_parts) lengths.back() = size - (parts - 1) * lengths[0];
  return lengths;
}

}  // namespace

void read_slice(NodeReader& node) {
  const Operand x = node.input(0);
  const std::optional<Integers> starts = node.attribute_or_input("starts", 1, 10);
  const std::optional<Integers> ends = node.attribute_or_input("ends", 2, 10);
  if (!starts || !ends) throw BadInput("starts or ends is missing");
  Integers leading(starts->size());
  std::iota(leading.begin(), leading.end(), 0);
  const std::vector<int> axes =
      checked_axes(node.attribute_or_input("axes", 3, 10).value_or(leading), x.rank());
  const Integers steps = node.optional_integer_input(4).value_or(Integers(axes.size(), 1));
  require_count(starts->size(), axes.size(), "starts");
  require_count(ends->size(), axes.size(), "ends");
  require_count(steps.size(), axes.size(), "steps");

  std::vector<Stretch> stretches = whole_axes(x.shape);
  for (size_t i = 0; i < axes.size(); ++i) {
    stretches[axes[i]] = clamped_stretch(x.shape[axes[i]], (*starts)[i], (*ends)[i], steps[i]);
  }
  node.output(slice(node, x, stretches));
}

void read_split(NodeReader& node) {
  const Operand x = node.input(0);
  const int axis = checked_axis(node.integer("axis", 0), x.rank());
  const Integers lengths = split_lengths(node, x.shape[axis]);
  int64_t total = 0;
  for (const int64_t length : lengths) total += checked_size(length, 0, "a part's length");
  if (total != x.shape[axis]) {
    throw BadInput("cannot split size {} into {}", x.shape[axis], to_string(lengths));
  }
  std::vector<Stretch> stretches = whole_axes(x.shape);
  for (size_t part = 0; part < lengths.size(); stretches[axis].start += lengths[part++]) {
    stretches[axis].length = lengths[part];
    node.output(slice(node, x, stretches), part);
  }
}

}  // namespace exactq::ops
