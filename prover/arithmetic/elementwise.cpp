#include "prover/arithmetic/elementwise.hpp"

#include <algorithm>
#include <cmath>

#include "prover/arithmetic/rescaler.hpp"

namespace exactq::prover {
namespace {

using Family = Arithmetic::Family;

constexpr const char* kNoFormula = "the target's arithmetic for these operators is not known";

Factor operand_of(const Site& site, ValueId value) {
  known_if(site.made_by<op::Dequantize>(value) != nullptr, kNoFormula);
  known_if(element_count(site.value(value).shape) > 0, "it is empty");
  std::optional<Factor> factor = factor_of(site, value);
  known_if(factor && factor->is_per_tensor(), "an operand is not of integers on one scale");
  return std::move(*factor);
}

Rescaler requantizer(const Elementwise& layer, const Arithmetic& arithmetic) {
  return {arithmetic, Scales{layer.operands[0].scales[0], layer.tail.scale}};
}

CodeFunction requantization(const Elementwise& layer, const Arithmetic& arithmetic) {
  return [rescale = requantizer(layer, arithmetic), bits = arithmetic.accumulator_bits,
          zero_point = layer.operands[0].zero_points[0]](int64_t code, int64_t) {
    return rescale(wrapped(code - zero_point, bits));
  };
}

// The textbook equations: requantize, and where the input is negative, mix in the zero point.
CodeFunction leaky_relu(const Elementwise& layer, const Arithmetic& arithmetic) {
  known_if(arithmetic.family == Family::Tvm, kNoFormula);
  known_if(layer.operands[0].scales[0] > 0, "the target takes no negative scale");
  known_if(bit_width(layer.operands[0].type) <= 16, "its codes have more than 16 bits");
  const double alpha = layer.alpha;
  const int64_t output_zero = layer.tail.zero_point;
  return [requantize = requantizer(layer, arithmetic), times_alpha = Rescaler(arithmetic, alpha),
          rest = Rescaler(arithmetic, 1 - alpha)(output_zero), output_zero,
          input_zero = layer.operands[0].zero_points[0]](int64_t code, int64_t) {
    const int64_t requantized = wrapped(requantize(code - input_zero) + output_zero, 32);
    return (code >= input_zero ? requantized : wrapped(times_alpha(requantized) + rest, 32)) -
           output_zero;
  };
}

// MLAS's QLinearAdd on AVX2 and its QLinearMul, which both add the zero point before they round.
CodeFunction mlas_binary(const Elementwise& layer, const Arithmetic& arithmetic) {
  known_if(arithmetic.family == Family::Mlas, kNoFormula);
  const Factor& a = layer.operands[0];
  const Factor& b = layer.operands[1];
  known_if(a.type == b.type && bit_width(a.type) == 8, "MLAS takes two 8-bit operands of one type");
  const auto narrow = [](auto value) { return static_cast<float>(value); };
  const float output_scale = narrow(layer.tail.scale);
  const float a_ratio = narrow(a.scales[0]) / output_scale;
  const float b_ratio = narrow(b.scales[0]) / output_scale;
  const float ratio = narrow(a.scales[0]) * narrow(b.scales[0]) / output_scale;
  const int64_t a_zero = a.zero_points[0];
  const int64_t b_zero = b.zero_points[0];
  const int64_t zero = layer.tail.zero_point;
  if (layer.kind == Elementwise::Mul) {
    known_if(std::fabs(ratio) < 0x1p14F, "the multiplier is 2^14 or more");
    return [=](int64_t x, int64_t y) {
      return std::llrint(narrow((x - a_zero) * (y - b_zero)) * ratio + narrow(zero)) - zero;
    };
  }
  known_if(std::fabs(a_ratio) + std::fabs(b_ratio) < 0x1p22F, "a multiplier is 2^22 or more");
  const auto runs_along = [](const Shape& shape) { return shape.empty() ? 1 : shape.back(); };
  known_if(
      a.shape == b.shape || (runs_along(a.shape) == runs_along(b.shape) && runs_along(a.shape) > 1),
      "MLAS's formula for adding a broadcast scalar is not known");
  const float fixed = narrow(zero) - (a_ratio * narrow(a_zero) + b_ratio * narrow(b_zero));
  return [=](int64_t x, int64_t y) {
    return std::llrint(std::fma(narrow(x), a_ratio, std::fma(narrow(y), b_ratio, fixed))) - zero;
  };
}

bool only_moves(const Node& node) {
  return is_any_of<op::Reshape, op::Move, op::Concat, op::Gather>(node.op);
}

bool only_selects(const Node& node) {
  return only_moves(node) || is_any_of<op::Clip>(node.op) ||
         is_kind<op::Pool>(node, op::Pool::Max) || is_kind<op::Unary>(node, op::Unary::Relu);
}

}  // namespace

Elementwise elementwise_of(const Site& site) {
  const std::optional<Tail> tail = tail_of(site);
  known_if(tail && site.value(tail->start).real, kNoFormula);
  Elementwise layer{.tail = *tail};
  const Node& node = site.graph.producer(tail->start);
  if (is_any_of<op::Dequantize>(node.op)) {
    layer.operands = {operand_of(site, node.output)};
    return layer;
  }
  if (is_kind<op::Unary>(node, op::Unary::LeakyRelu)) {
    layer.kind = Elementwise::LeakyRelu;
    layer.alpha = std::get<op::Unary>(node.op).alpha;
  } else if (is_kind<op::Binary>(node, op::Binary::Add)) {
    layer.kind = Elementwise::Add;
  } else {
    known_if(is_kind<op::Binary>(node, op::Binary::Mul), kNoFormula);
    layer.kind = Elementwise::Mul;
  }
  for (const ValueId input : node.inputs) layer.operands.push_back(operand_of(site, input));
  return layer;
}

CodeFunction formula_of(const Elementwise& layer, const Arithmetic& arithmetic) {
  known_if(arithmetic.ratio != Arithmetic::Ratio::Exact, kNoFormula);
  const auto make = layer.kind == Elementwise::Requantize  ? requantization
                    : layer.kind == Elementwise::LeakyRelu ? leaky_relu
                                                           : mlas_binary;
  return [unclamped = make(layer, arithmetic), clamp = layer.tail.clamp](int64_t a, int64_t b) {
    return std::clamp(unclamped(a, b), clamp.low, clamp.high);
  };
}

bool needs_no_rescaling(const Site& site) {
  const Node& last = site.last_node();
  const std::optional<Tail> tail = tail_of(site);
  const bool makes_float32 =
      is_any_of<op::Round>(last.op) && site.value(last.output).type == DataType::Float32;
  if ((!tail && !makes_float32) || !site.value(last.inputs[0]).real) return false;
  const auto is_plain = [&](NodeId id) {
    const Node& node = site.graph.nodes[id];
    if (!is_any_of<op::Dequantize>(node.op)) return &node == &last || only_selects(node);
    const std::optional<Factor> factor = factor_of(site, node.output);
    return factor && bit_width(factor->type) <= 16 &&
           (!tail || (factor->is_per_tensor() && factor->scales[0] == tail->scale));
  };
  const auto is_float_data = [&](NodeId id) {
    const Node& node = site.graph.nodes[id];
    return is_any_of<op::Concat>(node.op) &&
           std::ranges::any_of(node.inputs, [&](ValueId input) { return !site.value(input).real; });
  };
  return std::ranges::all_of(site.region.nodes, is_plain) &&
         std::ranges::none_of(site.region.nodes, is_float_data);
}

std::optional<Tail> float_quantization_of(const Site& site) {
  const Node& last = site.last_node();
  const auto* quantize = std::get_if<op::Quantize>(&last.op);
  if (quantize == nullptr || quantize->precision != DataType::Float32) return std::nullopt;
  const Value& input = site.value(last.inputs[0]);
  return input.real || input.type != DataType::Float32 ? std::nullopt : tail_of(site);
}

Rounding float_quantization_rounding(const Arithmetic& arithmetic) {
  known_if(arithmetic.family == Family::Mlas || arithmetic.family == Family::Tflite,
           "the target's way of quantizing a float is not known");
  return arithmetic.family == Family::Tflite ? Rounding::TiesAway : Rounding::TiesToEven;
}

}  // namespace exactq::prover
