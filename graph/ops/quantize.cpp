#include <cmath>

#include "graph/ops/readers.hpp"
#include "graph/ops/schema.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

constexpr TypeSet kDequantized{Float32, Float16, BFloat16};

// The type that a scale lends to a result. Float8e8m0 holds powers of two alone, and lends none.
DataType type_lent_by(const Operand& scale) {
  return scale.type == Float8E8M0 ? Float32 : scale.type;
}

Parameters completed(NodeReader& node, Parameters parameters, DataType code_type) {
  auto& [scale, zero_point] = parameters;
  if (!scale) scale = node.filled(Float32, zero_point.shape, 1);
  if (!zero_point) zero_point = node.filled(code_type, scale.shape, 0);
  return parameters;
}

Parameters per_tensor(NodeReader& node, const Parameters& parameters) {
  return {as_scalar(node, parameters.scale, "scale"),
          as_scalar(node, parameters.zero_point, "zero point")};
}

// Reads axis and block_size, and gives per-tensor parameters the shape [].
op::Granularity read_granularity(NodeReader& node, const Operand& x, Parameters& parameters) {
  const int64_t given_axis = node.integer("axis", 1);
  const int64_t block_size = checked_size(node.integer("block_size", 0), 0, "block_size");
  if (block_size == 0 && is_scalar(parameters.scale)) {
    if (!is_scalar(parameters.zero_point)) require_shape(parameters.zero_point, {}, "zero point");
    parameters = per_tensor(node, parameters);
    return {};
  }
  const int axis = checked_axis(given_axis, x.rank());
  Shape shape{x.shape[axis]};
  if (block_size != 0) {
    shape = x.shape;
    shape[axis] = divide_up(shape[axis], block_size);
  }
  require_shape(parameters.scale, shape, "scale");
  require_shape(parameters.zero_point, shape, "zero point");
  if (parameters.scale.size() != 1) return {axis, block_size};
  parameters = per_tensor(node, parameters);
  return {};
}

Operand emit_dequantize(NodeReader& node, const Operand& codes, const Parameters& parameters,
                        op::Granularity granularity, DataType type) {
  return node.emit_as(true, op::Dequantize{granularity},
                      {codes, parameters.scale, parameters.zero_point}, type, codes.shape);
}

Operand emit_quantize(NodeReader& node, const Operand& x, const Parameters& parameters,
                      const op::Quantize& op) {
  return node.emit_as(false, op, {x, parameters.scale, parameters.zero_point},
                      parameters.zero_point.type, x.shape);
}

// A parameter of an integer operator, shaped to broadcast against the codes.
Operand aligned(NodeReader& node, const Operand& parameter, const Operand& codes, int axis,
                std::string_view what) {
  Shape shape = parameter.shape;
  if (parameter.rank() == 1) shape.resize(codes.rank() - axis, 1);
  Operand result = node.reshape(parameter, parameter.size() == 1 ? Shape() : shape);
  require_broadcasts_to(result, codes.shape, what);
  return result;
}

// For parameters that vary along several axes, or differ in shape: (codes - zero point) * scale.
Operand dequantize_in_steps(NodeReader& node, const Operand& codes, const Parameters& parameters,
                            int axis) {
  const Operand scale = aligned(node, parameters.scale, codes, axis, "scale");
  Operand zero_point = aligned(node, parameters.zero_point, codes, axis, "zero point");
  zero_point.unquantized = false;
  const Parameters unit{node.filled(type_lent_by(scale), {}, 1)};
  const Operand whole = dequantize(node, codes, unit);
  const Operand centered = binary(node, op::Binary::Sub, whole, dequantize(node, zero_point, unit));
  return binary(node, op::Binary::Mul, centered, scale);
}

}  // namespace

Operand scale_input(NodeReader& node, size_t index) {
  if (node.input(index).type == Int32) throw Unsupported("an int32 scale is not supported");
  Operand scale = node.stored(node.input(index));
  scale.unquantized = false;
  const Tensor values = node.constant_of(scale);
  for (int64_t i = 0; i < values.size(); ++i) {
    const double value = values.real_at(i);
    if (value == 0 || !std::isfinite(value)) throw NoMeaning("a scale is {}", value);
  }
  return scale;
}

Parameters parameter_inputs(NodeReader& node, size_t index) {
  return {scale_input(node, index), node.optional_input(index + 1)};
}

Operand dequantize(NodeReader& node, const Operand& codes, Parameters parameters, int axis) {
  parameters = completed(node, std::move(parameters), codes.type);
  auto& [scale, zero_point] = parameters;
  const DataType type = type_lent_by(scale);
  if (axis < 0 || (scale.size() == 1 && zero_point.size() == 1)) {
    return emit_dequantize(node, codes, per_tensor(node, parameters), {}, type);
  }
  const Shape list{codes.shape[axis]};
  const auto fits_list = [&](const Operand& x) { return x.shape == list || x.size() == 1; };
  if (!fits_list(scale) || !fits_list(zero_point))
    return dequantize_in_steps(node, codes, parameters, axis);
  for (Operand* parameter : {&scale, &zero_point}) {
    *parameter = expand(node, node.reshape(*parameter, {parameter->size()}), list);
  }
  return emit_dequantize(node, codes, parameters, {axis}, type);
}

Operand quantize(NodeReader& node, const Operand& x, const Parameters& parameters, DataType type) {
  if (parameters.scale.size() != 1)
    throw Unsupported("an output scale for each row is not supported");
  return emit_quantize(node, x, per_tensor(node, completed(node, parameters, type)),
                       {.precision = type_lent_by(parameters.scale)});
}

Parameters dynamic_parameters(NodeReader& node, const Operand& x) {
  return {node.emit(op::DynamicParameter{op::DynamicParameter::Scale}, {x}, Float32, {}),
          node.emit(op::DynamicParameter{op::DynamicParameter::ZeroPoint}, {x}, UInt8, {})};
}

void read_quantize(NodeReader& node) {
  const Operand x = node.input(0);
  const std::optional<DataType> stated = node.data_type("output_dtype", kCodes);
  Parameters parameters = completed(node, parameter_inputs(node, 1), stated.value_or(UInt8));
  if (stated && stated != parameters.zero_point.type) {
    throw BadInput("output_dtype is {}, but the zero point is {}", name_of(*stated),
                   name_of(parameters.zero_point.type));
  }
  const op::Quantize op{
      read_granularity(node, x, parameters),
      node.data_type("precision", kFloats).value_or(type_lent_by(parameters.scale)),
      node.flag("saturate", true)};
  node.output(emit_quantize(node, x, parameters, op));
}

void read_dequantize(NodeReader& node) {
  const Operand codes = node.input(0);
  Parameters parameters = completed(node, parameter_inputs(node, 1), codes.type);
  const op::Granularity granularity = read_granularity(node, codes, parameters);
  const DataType type =
      node.data_type("output_dtype", kDequantized).value_or(parameters.scale.type);
  if (type == Float8E8M0) throw BadInput("a float8e8m0 scale needs an output_dtype");
  node.output(emit_dequantize(node, codes, parameters, granularity, type));
}

void read_dynamic_quantize(NodeReader& node) {
  const Operand x = node.stored(node.input(0));
  const Parameters parameters = dynamic_parameters(node, x);
  node.output(quantize(node, x, parameters, UInt8));
  node.output(parameters.scale, 1);
  node.output(parameters.zero_point, 2);
}

}  // namespace exactq::ops
