#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

// ONNX's notes on the 4- and 2-bit integers have a Cast round, where it truncates for wider ones.
Operand nearest_integer(NodeReader& node, const Operand& x) {
  const Operand wide = kFloats.contains(x.type) ? node.stored(x) : cast(node, x, Float32);
  return unary(node, op::Unary::RoundEven, wide);
}

void read_cast_to(NodeReader& node, DataType type) {
  const Operand x = node.input(0);
  // round_mode concerns this one type alone.
  if (type == Float8E8M0 && x.type != type)
    throw Unsupported("a cast to float8e8m0 is not supported");
  node.choice<int>("round_mode", {"up", "down", "nearest"});
  const bool rounds = is_float(x.type) && is_integer(type) && type != Bool && bit_width(type) < 8;
  node.output(cast(node, rounds ? nearest_integer(node, x) : x, type, node.flag("saturate", true)));
}

}  // namespace

Operand cast(NodeReader& node, const Operand& x, DataType type, bool saturate) {
  if (x.type == type) return x;
  const Operand stored = node.stored(x);
  return node.emit(op::Cast{saturate}, {stored}, type, x.shape);
}

Operand attribute_constant(NodeReader& node, float value, DataType type) {
  return cast(node, node.filled(Float32, {}, value), type);
}

void read_cast(NodeReader& node) {
  const std::optional<DataType> type = node.data_type("to", kAnyType);
  if (!type) throw BadInput("attribute 'to' is missing");
  read_cast_to(node, *type);
}

void read_cast_like(NodeReader& node) { read_cast_to(node, node.input(1).type); }

}  // namespace exactq::ops
