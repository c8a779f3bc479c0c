#include <algorithm>

#include "graph/limits.hpp"
#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

enum class PadMode : uint8_t { Constant, Reflect, Edge, Wrap };

// Negative pads crop first; what is kept is then padded.
struct PaddedAxis {
  int64_t before = 0;
  int64_t first_kept = 0;
  int64_t kept = 0;
};

int64_t modulo(int64_t a, int64_t period) { return a - divide_down(a, period) * period; }

int64_t pad_source(PadMode mode, const PaddedAxis& axis, int64_t position) {
  const int64_t place = position - axis.before;
  if (0 <= place && place < axis.kept) return axis.first_kept + place;
  if (mode == PadMode::Constant) return op::Move::kFill;
  if (axis.kept <= 0) throw BadInput("an empty axis can be padded only with a constant");
  if (mode == PadMode::Wrap) return axis.first_kept + modulo(place, axis.kept);
  const int64_t last = axis.kept - 1;
  if (mode == PadMode::Edge || last == 0)
    return axis.first_kept + std::clamp<int64_t>(place, 0, last);
  return axis.first_kept + last - std::abs(modulo(place, 2 * last) - last);
}

Operand pad_fill(NodeReader& node, DataType type) {
  if (node.opset() < 11) {
    const float value = node.real("value", 0);
    return value == 0 ? Operand() : attribute_constant(node, value, type);
  }
  const Operand fill = node.optional_input(2);
  return fill ? as_scalar(node, fill, "constant_value") : fill;
}

}  // namespace

void read_pad(NodeReader& node) {
  const Operand x = node.input(0);
  const auto mode = node.choice<PadMode>("mode", {"constant", "reflect", "edge", "wrap"});
  const std::optional<Integers> pads = node.attribute_or_input("pads", 1, 11);
  if (!pads) throw BadInput("the pads are missing");
  const Operand fill = pad_fill(node, x.type);
  const std::optional<Integers> given_axes = node.optional_integer_input(3);
  const std::vector<int> axes =
      given_axes ? checked_axes(*given_axes, x.rank()) : axes_between(0, x.rank());
  require_count(pads->size(), 2 * axes.size(), "pads");

  Shape shape = x.shape;
  std::vector<PaddedAxis> padded;
  for (const int64_t size : shape) padded.push_back({.kept = size});
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t begin = checked_size((*pads)[i], -limits::kElements, "a pad");
    const int64_t end = checked_size((*pads)[axes.size() + i], -limits::kElements, "a pad");
    int64_t& size = shape[axes[i]];
    const int64_t cropped = std::max<int64_t>(-begin, 0);
    padded[axes[i]] = {begin + cropped, cropped, size - cropped + std::min<int64_t>(end, 0)};
    size += begin + end;
  }
  const auto source = [&](int axis, int64_t position) {
    return pad_source(mode, padded[axis], position);
  };
  node.output(
      move_along_axes(node, x, shape, source, mode == PadMode::Constant ? fill : Operand()));
}

}  // namespace exactq::ops
