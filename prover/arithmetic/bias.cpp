#include "prover/arithmetic/bias.hpp"

#include <cmath>

#include "prover/arithmetic/factor.hpp"

namespace exactq::prover {
namespace {

// The floats from which a Q on the same scales made the codes; else an empty tensor.
Tensor floats_before(const Site& site, const Factor& factor) {
  ValueId codes = factor.codes;
  while (site.made_by<op::Reshape>(codes) || site.made_by<op::Clip>(codes))
    codes = site.graph.producer(codes).inputs[0];
  if (!site.made_by<op::Quantize>(codes)) return {};
  const Node& node = site.graph.producer(codes);
  const Tensor& floats = site.value(node.inputs[0]).constant;
  const Tensor& scale = site.value(node.inputs[1]).constant;
  if (!floats || !scale) return {};
  const std::vector<double> scales = scale.reals();
  for (size_t i = 0; i < scales.size(); ++i) {
    if (scales[i] != factor.scales[i % factor.scales.size()]) return {};
  }
  return floats;
}

std::optional<Bias> stored_bias(const Site& site, ValueId value) {
  const Tensor floats = site.tensor(value);
  if (!floats || !is_float(floats.type())) return std::nullopt;
  Bias bias{value, value, floats.type()};
  for (const double element : floats.reals()) {
    if (!std::isfinite(element)) return std::nullopt;
    bias.elements.push_back({element});
  }
  return bias;
}

std::optional<Bias> dequantized_bias(const Site& site, ValueId value) {
  const std::optional<Factor> factor = factor_of(site, value);
  if (!factor || factor->is_padded()) return std::nullopt;
  const Tensor codes = site.tensor(factor->codes);
  if (!codes) return std::nullopt;
  const Tensor floats = floats_before(site, *factor);
  Bias bias{value, factor->codes, factor->type, bool{floats}};
  bias.elements.resize(element_count(site.value(value).shape));
  for (int64_t i = 0; i < std::ssize(bias.elements); ++i) {
    const int64_t source = factor->source(i);
    const int64_t parameter = factor->parameter_of(source);
    Bias::Element& element = bias.elements[i];
    element.code = codes.integer_at(source);
    element.zero_point = factor->zero_points[parameter];
    element.scale = factor->scales[parameter];
    element.value = Rational(element.scale) * (element.code - element.zero_point);
    if (floats) element.before_quantization = floats.real_at(source);
  }
  return bias;
}

void scale_by(double factor, Bias::Element& element) {
  if (factor == 1) return;
  element.value *= factor;
  element.scale *= factor;
  element.before_quantization *= factor;
}

// An integer operator's bias is a DQ on the data's scale, times the weights' scales.
std::optional<Bias> multiplied_bias(const Site& site, const Node& node) {
  const std::optional<Bias> codes = dequantized_bias(site, node.inputs[0]);
  const Tensor factors = site.tensor(node.inputs[1]);
  if (!codes || !factors) return std::nullopt;
  Bias bias = *codes;
  bias.value = node.output;
  const Shape& shape = site.value(node.output).shape;
  bias.elements.resize(element_count(shape));
  for (int64_t i = 0; i < std::ssize(bias.elements); ++i) {
    const double factor = factors.real_at(broadcast_index(i, factors.shape(), shape));
    if (!std::isfinite(factor)) return std::nullopt;
    bias.elements[i] = codes->elements[broadcast_index(i, site.value(codes->value).shape, shape)];
    scale_by(factor, bias.elements[i]);
  }
  return bias;
}

}  // namespace

std::optional<Bias> bias_of(const Site& site, ValueId value, double factor) {
  std::optional<Bias> bias;
  if (!site.value(value).real) {
    bias = stored_bias(site, value);
  } else if (const Node& node = site.graph.producer(value);
             is_kind<op::Binary>(node, op::Binary::Mul)) {
    bias = multiplied_bias(site, node);
  } else {
    bias = dequantized_bias(site, value);
  }
  if (!bias || !std::isfinite(factor)) return std::nullopt;
  for (Bias::Element& element : bias->elements) scale_by(factor, element);
  return bias;
}

}  // namespace exactq::prover
