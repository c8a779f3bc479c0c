#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

void read_cast_to(NodeReader& node, DataType type) {
  const Operand x = node.input(0);
  // round_mode concerns this one type alone.
  if (type == Float8E8M0 && x.type != type)
    throw Unsupported("a cast to float8e8m0 is not supported");
  node.choice<int>("round_mode", {"up", "down", "nearest"});
  node.output(cast(node, x, type, node.flag("saturate", true)));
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
