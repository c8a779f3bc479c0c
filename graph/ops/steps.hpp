#pragma once

#include <functional>

#include "graph/ops/node_reader.hpp"
#include "graph/ops/shape_rules.hpp"

// The steps that readers of several operators are made of. Each checks its operands' shapes, reads
// the attributes that belong to it, and appends typed nodes.
namespace exactq::ops {

Operand binary(NodeReader& node, op::Binary::Kind kind, const Operand& a, const Operand& b);
// With a real output, whatever the operands are.
Operand exact_binary(NodeReader& node, op::Binary::Kind kind, const Operand& a, const Operand& b);
// Reads the attributes of `kind`.
Operand unary(NodeReader& node, op::Unary::Kind kind, const Operand& x);
Operand where(NodeReader& node, const Operand& condition, const Operand& a, const Operand& b);
Operand cast(NodeReader& node, const Operand& x, DataType type, bool saturate = true);
// A float attribute as a constant of the data's type.
Operand attribute_constant(NodeReader& node, float value, DataType type);

// The offset in x that a position along an output axis contributes, or op::Move::kFill.
using OffsetRule = std::function<int64_t(int axis, int64_t position)>;
Operand move(NodeReader& node, const Operand& x, Shape shape, const OffsetRule& offset,
             const Operand& fill = {});
// As move(), for an output of x's rank. The rule gives a position along the same axis of x.
Operand move_along_axes(NodeReader& node, const Operand& x, Shape shape, const OffsetRule& source,
                        const Operand& fill = {});
Operand transpose(NodeReader& node, const Operand& x, const std::vector<int>& order);
// Applies an operator that takes channels first to an `x` that has them last.
Operand on_channels_last(NodeReader& node, const Operand& x,
                         const std::function<Operand(const Operand&)>& apply);
Operand expand(NodeReader& node, const Operand& x, const Shape& shape);
Operand concat(NodeReader& node, const std::vector<Operand>& parts);

// What a product takes of `x`: its rounding, if no Q has come since the last heavy operator.
Operand factor(NodeReader& node, const Operand& x);
// These three take their operands as they are: the caller applies factor().
Operand conv(NodeReader& node, const Operand& x, const Operand& weights, const Operand& bias);
Operand matmul(NodeReader& node, const Operand& a, const Operand& b);
Operand gemm(NodeReader& node, const op::Gemm& op, const Operand& a, const Operand& b,
             const Operand& c);
// Adds the optional input `index`.
Operand add_bias(NodeReader& node, const Operand& product, size_t index);

Operand average_pool(NodeReader& node, const Operand& x);
Operand reduce(NodeReader& node, op::Reduce::Kind kind, const Operand& x, std::vector<int> axes);
// With the meaning that Softmax has in `opset`.
Operand softmax(NodeReader& node, const Operand& x, int64_t opset, int64_t default_axis,
                bool logarithm);

// A stored scale, and a zero point of the codes' type. Either may be omitted, for 1 and 0.
struct Parameters {
  Operand scale;
  Operand zero_point;
};
// Refuses a constant that is zero or not finite.
Operand scale_input(NodeReader& node, size_t index);
// The scale at `index`, and the optional zero point after it.
Parameters parameter_inputs(NodeReader& node, size_t index);
// The parameters are per tensor; with an `axis`, they may be lists along it or broadcast to x.
Operand dequantize(NodeReader& node, const Operand& codes, Parameters parameters,
                   int axis = op::Granularity::kPerTensor);
// Per tensor. The codes have the zero point's type, or else `type`.
Operand quantize(NodeReader& node, const Operand& x, const Parameters& parameters, DataType type);
// What DynamicQuantizeLinear computes from a stored `x`.
Parameters dynamic_parameters(NodeReader& node, const Operand& x);

}  // namespace exactq::ops
