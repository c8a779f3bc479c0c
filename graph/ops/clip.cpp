#include <cmath>

#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

Operand no_bound(NodeReader& node, DataType type, bool upper) {
  if (is_float(type)) return node.filled(type, {}, upper ? INFINITY : -INFINITY);
  // The largest uint64 lies beyond range_of(), and has the bits of -1.
  const int64_t highest = type == UInt64 ? -1 : range_of(type).high;
  return node.constant(Tensor::of_integers(type, {}, {upper ? highest : range_of(type).low}));
}

Operand clip_bound(NodeReader& node, DataType type, bool upper) {
  const std::string_view name = upper ? "max" : "min";
  if (node.opset() < 11) {
    if (const auto value = node.attribute<float>(name))
      return attribute_constant(node, *value, type);
  } else if (const Operand bound = node.optional_input(upper ? 2 : 1)) {
    return as_scalar(node, bound, name);
  }
  return no_bound(node, type, upper);
}

}  // namespace

void read_clip(NodeReader& node) {
  const Operand x = node.input(0);
  const Operand low = clip_bound(node, x.type, false);
  const Operand high = clip_bound(node, x.type, true);
  node.output(node.emit(op::Clip{}, {x, low, high}, x.type, x.shape));
}

}  // namespace exactq::ops
