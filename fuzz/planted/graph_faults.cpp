#include <cmath>

#include "fuzz/generators/values.hpp"
#include "fuzz/planted/faults.hpp"
#include "fuzz/planted/misreading.hpp"

namespace exactq::fuzz::planted {
namespace {

constexpr int kScale = 1;
constexpr int kZeroPoint = 2;
constexpr int kBias = 2;

bool is_unary(const Node& node, op::Unary::Kind kind) {
  return is_any_of<op::Unary>(node.op) && std::get<op::Unary>(node.op).kind == kind;
}

op::Granularity granularity(const Node& dequantize) {
  return std::get<op::Dequantize>(dequantize.op).granularity;
}

std::optional<Node> per_tensor_source(const Misreading& copy, ValueId id) {
  std::optional<Node> source = copy.producer<op::Dequantize>(id);
  return source && granularity(*source) == op::Granularity{} ? source : std::nullopt;
}

std::optional<Node> bias_of(const Misreading& copy, const Node& node) {
  if ((!is_any_of<op::Conv>(node.op) && !is_any_of<op::Gemm>(node.op)) ||
      node.inputs.size() <= kBias)
    return std::nullopt;
  return copy.producer<op::Dequantize>(node.inputs[kBias]);
}

ValueId again(Misreading& copy, const Node& node) {
  return copy.add(node.op, node.inputs, copy.value(node.output));
}

template <class Function>
ValueId mapped_constant(Misreading& copy, ValueId id, Function function) {
  Tensor tensor = copy.tensor(id).clone();
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, function(tensor, i));
  return copy.constant(tensor);
}

// The node, which takes a DQ, is applied to the codes, and the DQ comes after it.
void swap_with_dequantize(Misreading& copy, Node& node, const Node& dequantize) {
  const ValueId codes = dequantize.inputs[0];
  const ValueId result =
      copy.add(node.op, {codes}, {"", copy.value(codes).type, copy.value(node.output).shape});
  node.op = dequantize.op;
  node.inputs = {result, dequantize.inputs[kScale], dequantize.inputs[kZeroPoint]};
}

bool pass_bias_through(Misreading& copy, Node& node) {
  std::optional<Node> bias = bias_of(copy, node);
  if (!bias || copy.value(bias->inputs[0]).type != DataType::Int32) return false;
  const std::optional<Node> x = per_tensor_source(copy, node.inputs[0]);
  const std::optional<Node> weights = copy.producer<op::Dequantize>(node.inputs[1]);
  if (!x || !weights ||
      copy.value(weights->inputs[kScale]).shape != copy.value(bias->inputs[kScale]).shape)
    return false;
  const double x_scale = copy.tensor(x->inputs[kScale]).real_at(0);
  bias->inputs[kScale] =
      mapped_constant(copy, weights->inputs[kScale], [&](const Tensor& scale, int64_t i) {
        return near_scale(x_scale * scale.real_at(i), scale.type());
      });
  node.inputs[kBias] = again(copy, *bias);
  return true;
}

bool ignore_bias_rounding(Misreading& copy, Node& node) {
  const std::optional<Node> bias = bias_of(copy, node);
  const std::optional<Node> rounding =
      bias ? copy.producer<op::Quantize>(bias->inputs[0]) : std::nullopt;
  if (!rounding || !copy.value(rounding->output).constant) return false;
  node.inputs[kBias] = rounding->inputs[0];
  return true;
}

bool ignore_bias_zero_point(Misreading& copy, Node& node) {
  std::optional<Node> bias = bias_of(copy, node);
  if (!bias) return false;
  bias->inputs[kZeroPoint] =
      mapped_constant(copy, bias->inputs[kZeroPoint], [](const Tensor&, int64_t) { return 0.0; });
  node.inputs[kBias] = again(copy, *bias);
  return true;
}

// Of a product's weights.
template <int kParameter, bool kBlocked>
bool use_first_parameter(Misreading& copy, Node& node) {
  if (!is_any_of<op::Conv>(node.op) && !is_any_of<op::Gemm>(node.op) &&
      !is_any_of<op::MatMul>(node.op))
    return false;
  std::optional<Node> weights = copy.producer<op::Dequantize>(node.inputs[1]);
  if (!weights || (granularity(*weights).block_size != 0) != kBlocked) return false;
  weights->inputs[kParameter] = mapped_constant(
      copy, weights->inputs[kParameter], [](const Tensor& all, int64_t) { return all.real_at(0); });
  node.inputs[1] = again(copy, *weights);
  return true;
}

bool rescale_leaky_relu_twice(Misreading& copy, Node& node) {
  const std::optional<Node> leaky =
      is_any_of<op::Quantize>(node.op) ? copy.producer<op::Unary>(node.inputs[0]) : std::nullopt;
  if (!leaky || !is_unary(*leaky, op::Unary::LeakyRelu)) return false;
  std::optional<Node> source = per_tensor_source(copy, leaky->inputs[0]);
  if (!source || copy.value(source->inputs[0]).type != copy.value(node.output).type) return false;
  source->inputs[0] = again(copy, node);
  node.inputs[0] = again(copy, *source);
  return true;
}

bool leave_axis_behind(Misreading& copy, Node& node) {
  const std::optional<Node> source =
      is_any_of<op::Move>(node.op) && node.label.ends_with("(Transpose)")
          ? copy.producer<op::Dequantize>(node.inputs[0])
          : std::nullopt;
  if (!source || granularity(*source).axis < 0 || granularity(*source).block_size != 0)
    return false;
  // Where the sizes differ, a real compiler would stop with an error.
  const int axis = granularity(*source).axis;
  if (copy.value(node.output).shape[axis] != copy.value(source->output).shape[axis]) return false;
  swap_with_dequantize(copy, node, *source);
  return true;
}

bool keep_first_parameters(Misreading& copy, Node& node) {
  const std::optional<Node> first =
      is_any_of<op::Concat>(node.op) ? per_tensor_source(copy, node.inputs[0]) : std::nullopt;
  if (!first) return false;
  for (ValueId& input : node.inputs) {
    std::optional<Node> part = per_tensor_source(copy, input);
    if (!part || copy.value(part->inputs[0]).type != copy.value(first->inputs[0]).type) continue;
    part->inputs = {part->inputs[0], first->inputs[kScale], first->inputs[kZeroPoint]};
    input = again(copy, *part);
  }
  return true;
}

bool pad_with_code_zero(Misreading& copy, Node& node) {
  auto* conv = std::get_if<op::Conv>(&node.op);
  std::optional<Node> source =
      conv != nullptr && !conv->transposed ? per_tensor_source(copy, node.inputs[0]) : std::nullopt;
  if (!source) return false;
  Value codes = copy.value(source->inputs[0]);
  const Shape strides = row_major_strides(codes.shape);
  op::Move padding;
  for (size_t axis = 0; axis < codes.shape.size(); ++axis) {
    op::WindowAxis none;
    op::WindowAxis& window = axis < 2 ? none : conv->window[axis - 2];
    std::vector<int64_t>& offsets = padding.offsets.emplace_back(window.pad_begin, op::Move::kFill);
    for (int64_t i = 0; i < codes.shape[axis]; ++i) offsets.push_back(i * strides[axis]);
    offsets.insert(offsets.end(), window.pad_end, op::Move::kFill);
    codes.shape[axis] = std::ssize(offsets);
    window.pad_begin = window.pad_end = 0;
  }
  source->inputs[0] = copy.add(padding, {source->inputs[0]}, codes);
  node.inputs[0] = copy.add(source->op, source->inputs,
                            {"", copy.value(source->output).type, codes.shape, true});
  return true;
}

bool drop_relu(Misreading& copy, Node& node) {
  const std::optional<Node> relu =
      is_any_of<op::Quantize>(node.op) ? copy.producer<op::Unary>(node.inputs[0]) : std::nullopt;
  if (!relu || !is_unary(*relu, op::Unary::Relu)) return false;
  node.inputs[0] = relu->inputs[0];
  return true;
}

bool pool_codes(Misreading& copy, Node& node) {
  if (!is_any_of<op::Pool>(node.op) || std::get<op::Pool>(node.op).kind != op::Pool::Max)
    return false;
  const std::optional<Node> source = per_tensor_source(copy, node.inputs[0]);
  if (!source || is_float(copy.value(source->inputs[0]).type)) return false;
  swap_with_dequantize(copy, node, *source);
  return true;
}

bool multiply_by_reciprocal(Misreading& copy, Node& node) {
  if (!is_any_of<op::Quantize>(node.op) || std::get<op::Quantize>(node.op) != op::Quantize{})
    return false;
  const Value x = copy.value(node.inputs[0]);
  if (x.real || x.type != DataType::Float32 || copy.value(node.inputs[kScale]).type != x.type)
    return false;
  const auto scalar = [&](double value) {
    return copy.constant(Tensor::of_reals(x.type, {}, {near_scale(value, x.type)}));
  };
  const ValueId reciprocal = scalar(1 / copy.tensor(node.inputs[kScale]).real_at(0));
  node.inputs[0] = copy.add(op::Binary{op::Binary::Mul}, {node.inputs[0], reciprocal}, x);
  node.inputs[kScale] = scalar(1);
  return true;
}

bool ignore_pad_value(Misreading&, Node& node) {
  if (!is_any_of<op::Move>(node.op) || node.inputs.size() == 1) return false;
  node.inputs.pop_back();
  return true;
}

bool ignore_counted_pads(Misreading&, Node& node) {
  auto* pool = std::get_if<op::Pool>(&node.op);
  if (pool == nullptr || pool->kind != op::Pool::AverageWithPads) return false;
  pool->kind = op::Pool::Average;
  return true;
}

// Gives an attribute the value that it has by default.
template <class Op, auto kAttribute>
bool ignore(Misreading&, Node& node) {
  Op* op = std::get_if<Op>(&node.op);
  return op != nullptr && std::exchange(op->*kAttribute, Op{}.*kAttribute) != Op{}.*kAttribute;
}

Fault misreading(std::string_view name, Misreading::Edit edit, bool is_control = false) {
  const auto run = [edit](Program& program, size_t region, const Tensors& tensors) {
    return Misreading::run(program.graph(), program.regions()[region], tensors, edit);
  };
  return {name, run, is_control};
}

}  // namespace

std::vector<Fault> graph_faults() {
  return {
      misreading(
          "each region copied faithfully", [](Misreading&, Node&) { return true; }, true),
      misreading("int32 bias passed through on a foreign scale", pass_bias_through),
      misreading("bias's own Q and DQ ignored", ignore_bias_rounding),
      misreading("bias's zero point ignored", ignore_bias_zero_point),
      misreading("only the first channel's scale used", use_first_parameter<kScale, false>),
      misreading("only the first block's scale used", use_first_parameter<kScale, true>),
      misreading("per-channel zero point read as a scalar", use_first_parameter<kZeroPoint, false>),
      misreading("LeakyRelu rescaled twice", rescale_leaky_relu_twice),
      misreading("axis not following a Transpose", leave_axis_behind),
      misreading("Concat keeping its first input's parameters", keep_first_parameters),
      misreading("padding with code 0", pad_with_code_zero),
      misreading("Relu dropped above the minimum zero point", drop_relu),
      misreading("MaxPool on codes with a negative scale", pool_codes),
      misreading("Q multiplying by the scale's reciprocal", multiply_by_reciprocal),
      misreading("Pad's value ignored", ignore_pad_value),
      misreading("count_include_pad ignored", ignore_counted_pads),
      misreading("Gemm's alpha ignored", ignore<op::Gemm, &op::Gemm::alpha>),
      misreading("Gemm's beta ignored", ignore<op::Gemm, &op::Gemm::beta>),
      misreading("select_last_index ignored", ignore<op::TopK, &op::TopK::last_index_wins>),
  };
}

}  // namespace exactq::fuzz::planted
