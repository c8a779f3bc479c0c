#include "graph/ops/readers.hpp"
#include "graph/ops/schema.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

constexpr int kPerTensor = op::Granularity::kPerTensor;

// A left matrix may have parameters for each row, and a right one for each column.
int row_axis(const Operand& matrices) {
  return matrices.rank() < 2 ? kPerTensor : matrices.rank() - 2;
}
int column_axis(const Operand& matrices) {
  return matrices.rank() < 2 ? kPerTensor : matrices.rank() - 1;
}
int filter_axis(const Operand& weights) { return weights.rank() == 0 ? kPerTensor : 0; }

// The codes at `index`, with the scale and the zero point that follow them.
struct QuantizedInput {
  Operand codes;
  Parameters parameters;

  QuantizedInput(NodeReader& node, size_t index)
      : codes(node.input(index)), parameters(parameter_inputs(node, index + 1)) {}

  Operand as_factor(NodeReader& node, int axis = kPerTensor) const {
    return factor(node, dequantize(node, codes, parameters, axis));
  }
};

// An int32 bias, on the exact product of the two scales.
Operand product_bias(NodeReader& node, size_t index, const QuantizedInput& x,
                     const QuantizedInput& weights) {
  const Operand codes = node.optional_input(index);
  if (!codes) return codes;
  const Operand& scale = weights.parameters.scale;
  const Operand list = node.reshape(scale, scale.size() == 1 ? Shape() : Shape{scale.size()});
  return binary(node, op::Binary::Mul, dequantize(node, codes, {x.parameters.scale}), list);
}

// The codes at `index` less their zero point, which is two inputs on.
Operand centered_input(NodeReader& node, size_t index, int (*axis_of)(const Operand&)) {
  const Operand codes = node.input(index);
  return dequantize(node, codes, {.zero_point = node.optional_input(index + 2)}, axis_of(codes));
}

Operand wrap_to_int32(NodeReader& node, const Operand& sums) {
  return node.emit(op::Round{}, {sums}, Int32, sums.shape);
}

// ONNX Runtime's MatMulIntegerToFloat and DynamicQuantizeMatMul take a scale into the product if it
// is a scalar, or B's with one for each column. Any other multiplies the result, bias and all.
bool suits_columns(const Operand& parameter, const Operand& codes) {
  if (is_scalar(parameter)) return true;
  if (codes.rank() == 2 && parameter.rank() == 1) return parameter.size() == codes.shape[1];
  return codes.rank() >= 2 && parameter.shape == with_unit_axes(codes.shape, {codes.rank() - 2});
}

Operand scaled_result(NodeReader& node, const Operand& product, const Operand& scale) {
  require_broadcasts_to(scale, product.shape, "scale");
  return binary(node, op::Binary::Mul, product, scale);
}

// Multiplies `a` by the codes at input 1, and adds the optional float bias.
Operand matmul_to_float(NodeReader& node, const Operand& a, const Operand& scale, size_t zero_point,
                        size_t bias) {
  const Operand codes = node.input(1);
  const bool is_inside = suits_columns(scale, codes);
  const Parameters parameters{is_inside ? scale : node.filled(scale.type, {}, 1),
                              node.optional_input(zero_point)};
  if (parameters.zero_point && !suits_columns(parameters.zero_point, codes))
    throw BadInput("B's zero point is neither a scalar nor one for each column");
  const Operand b = factor(node, dequantize(node, codes, parameters, column_axis(codes)));
  const Operand sums = add_bias(node, matmul(node, a, b), bias);
  return is_inside ? sums : scaled_result(node, sums, scale);
}

}  // namespace

Operand add_bias(NodeReader& node, const Operand& product, size_t index) {
  const Operand bias = factor(node, node.optional_input(index));
  if (!bias) return product;
  require_broadcasts_to(bias, product.shape, "bias");
  // The kernels read one value for each column, whatever the shape.
  const int64_t columns = product.rank() == 0 ? 1 : product.shape.back();
  if (bias.size() != columns || (bias.rank() > 0 && bias.shape.back() != columns))
    require_shape(bias, {columns}, "bias");
  return binary(node, op::Binary::Add, product, bias);
}

void read_qlinear_conv(NodeReader& node) {
  const QuantizedInput x(node, 0);
  const QuantizedInput weights(node, 3);
  const auto convolve = [&](const Operand& codes) {
    const Operand data = factor(node, dequantize(node, codes, x.parameters));
    const Operand filters = weights.as_factor(node, filter_axis(weights.codes));
    const Operand sums = conv(node, data, filters, product_bias(node, 8, x, weights));
    return quantize(node, sums, {scale_input(node, 6), node.input(7)}, codes.type);
  };
  // Only com.microsoft's form has this attribute.
  node.output(node.flag("channels_last") ? on_channels_last(node, x.codes, convolve)
                                         : convolve(x.codes));
}

void read_qlinear_matmul(NodeReader& node) {
  const QuantizedInput a(node, 0);
  const QuantizedInput b(node, 3);
  const Operand left = a.as_factor(node, row_axis(a.codes));
  const Operand sums = matmul(node, left, b.as_factor(node, column_axis(b.codes)));
  node.output(quantize(node, sums, {scale_input(node, 6), node.input(7)}, a.codes.type));
}

void read_qgemm(NodeReader& node) {
  const QuantizedInput a(node, 0);
  const QuantizedInput b(node, 3);
  // The bias's scale includes alpha.
  const float alpha = node.real("alpha", 1);
  const op::Gemm op{alpha, alpha, node.flag("transA"), node.flag("transB")};
  require_rank_at_least(b.codes, 2);
  const Operand left = a.as_factor(node);
  const Operand right = b.as_factor(node, op.transpose_b ? 0 : 1);
  const Operand sums = gemm(node, op, left, right, product_bias(node, 6, a, b));
  if (!node.optional_input(7)) return node.output(sums);
  const Parameters parameters = parameter_inputs(node, 7);
  // Without a zero point the output is a float, which the kernel still divides by the scale.
  node.output(parameters.zero_point ? quantize(node, sums, parameters, a.codes.type)
                                    : binary(node, op::Binary::Div, sums, parameters.scale));
}

void read_conv_integer(NodeReader& node) {
  const Operand x = centered_input(node, 0, [](const Operand&) { return kPerTensor; });
  node.output(wrap_to_int32(node, conv(node, x, centered_input(node, 1, filter_axis), {})));
}

void read_matmul_integer(NodeReader& node) {
  const Operand a = centered_input(node, 0, row_axis);
  node.output(wrap_to_int32(node, matmul(node, a, centered_input(node, 1, column_axis))));
}

void read_matmul_integer_to_float(NodeReader& node) {
  const Operand codes = node.input(0);
  Operand of_a = scale_input(node, 2);
  Operand of_b = scale_input(node, 3);
  // The fusion that makes this operator may mix the two scales up, so their shapes decide.
  if (is_scalar(of_a) ? of_b.rank() > 1 && of_b.shape[of_b.rank() - 2] != 1
                      : of_a.rank() == 1 || of_a.shape.back() != 1) {
    std::swap(of_a, of_b);
  }
  const bool is_inside = is_scalar(of_a);
  const Parameters parameters{is_inside ? of_a : node.filled(of_a.type, {}, 1),
                              node.optional_input(4)};
  const Operand a = factor(node, dequantize(node, codes, parameters));
  const Operand sums = matmul_to_float(node, a, of_b, 5, 6);
  node.output(is_inside ? sums : scaled_result(node, sums, of_a));
}

void read_dynamic_quantize_matmul(NodeReader& node) {
  const Operand x = node.stored(node.input(0));
  const Parameters parameters = dynamic_parameters(node, x);
  const Operand a = dequantize(node, quantize(node, x, parameters, UInt8), parameters);
  node.output(matmul_to_float(node, a, scale_input(node, 2), 3, 4));
}

}  // namespace exactq::ops
