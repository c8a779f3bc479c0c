#include "prover/arithmetic/product.hpp"

#include <algorithm>
#include <cmath>

#include "prover/arithmetic/rescaler.hpp"
#include "prover/arithmetic/selection.hpp"
#include "prover/arithmetic/staircase.hpp"

namespace exactq::prover {
namespace {

Factor operand_of(const Site& site, ValueId value) {
  known_if(element_count(site.value(value).shape) > 0, "it is empty");
  std::optional<Factor> factor = factor_of(site, value);
  if (!factor) factor = selection_of(site, value);
  known_if(factor && bit_width(factor->type) <= 16,
           "an operand of its product is not a DQ of integers of at most 16 bits");
  return std::move(*factor);
}

void read_weight_parameters(Product& product) {
  const Factor& weights = product.weights;
  const Contraction& contraction = product.contraction;
  known_if(!weights.is_padded(), "its weights are padded");
  const bool is_plain = weights.moves.empty() && weights.granularity.block_size == 0 &&
                        weights.granularity.axis == contraction.weight_axis() &&
                        weights.shape == contraction.weight_shape();
  product.channels.resize(contraction.channels());
  for (int64_t channel = 0; channel < contraction.channels(); ++channel) {
    const int64_t first = contraction.first_weight(channel);
    const auto parameters_at = [&](int64_t offset) {
      const int64_t index = weights.parameter_of(weights.source(first + offset));
      return std::pair(weights.scales[index], weights.zero_points[index]);
    };
    const auto parameters = parameters_at(0);
    known_if(weights.is_per_tensor() || is_plain ||
                 std::ranges::all_of(
                     contraction.weight_offsets(),
                     [&](int64_t offset) { return parameters_at(offset) == parameters; }),
             "its weights' parameters vary along the summed axis");
    std::tie(product.channels[channel].weight_scale, product.channels[channel].weight_zero_point) =
        parameters;
    const int64_t twin =
        contraction.is_convolution() ? channel : channel % contraction.channels_per_group();
    known_if(parameters.first == product.channels[twin].weight_scale,
             "its weights' scales vary along the batch");
  }
}

// The axis of `sum`, a reshaping of the product, that has its channels, if the bias varies along
// no other.
std::optional<int> bias_axis(const Site& site, const Product& product, const Shape& sum,
                             ValueId bias) {
  const AxisSplit channels =
      split_at(site.value(product.node->output).shape, product.contraction.output_axis());
  const Shape sizes = with_rank(site.value(bias).shape, sum.size());
  for (int axis = 0; axis < std::ssize(sum); ++axis) {
    const AxisSplit split = split_at(sum, axis);
    if (split.length == channels.length && split.inner == channels.inner &&
        split.outer == channels.outer && sizes[axis] == element_count(sizes))
      return axis;
  }
  return std::nullopt;
}

void read_own_bias(const Site& site, Product& product) {
  const auto* gemm = std::get_if<op::Gemm>(&product.node->op);
  const ValueId value = product.node->inputs[2];
  known_if(gemm == nullptr || bias_axis(site, product, site.value(product.sum).shape, value),
           "its bias varies within a channel");
  product.bias = bias_of(site, value, gemm != nullptr ? gemm->beta : 1);
  known_if(product.bias.has_value(), "its bias is not a finite constant, or a DQ of one");
}

// The one node of the region that takes a value; else null.
const Node* only_consumer(const Site& site, ValueId value) {
  const Node* consumer = nullptr;
  for (const NodeId id : site.region.nodes) {
    const Node& node = site.graph.nodes[id];
    if (std::ranges::count(node.inputs, value) == 0) continue;
    if (consumer != nullptr) return nullptr;
    consumer = &node;
  }
  return consumer;
}

void read_added_bias(const Site& site, Product& product) {
  ValueId value = product.sum;
  const Node* add = only_consumer(site, value);
  while (add != nullptr && is_any_of<op::Reshape>(add->op))
    add = only_consumer(site, value = add->output);
  if (add == nullptr || !is_kind<op::Binary>(*add, op::Binary::Add)) return;

  const ValueId other = add->inputs[add->inputs[0] == value ? 1 : 0];
  const std::optional<int> axis = bias_axis(site, product, site.value(add->output).shape, other);
  if (!axis) return;
  std::optional<Bias> bias = bias_of(site, other, 1);
  if (!bias || !site.value(bias->stored).constant) return;
  product.bias = std::move(bias);
  product.sum = add->output;
  product.sum_axis = *axis;
}

bool has_constant_scales(const Site& site, const Product& product) {
  return std::ranges::all_of(region_of(site.graph, product.node->output).nodes, [&](NodeId id) {
    const Node& node = site.graph.nodes[id];
    return !is_any_of<op::Dequantize>(node.op) || site.value(node.inputs[1]).constant;
  });
}

bool adds_bias_in_float(const Site& site, const Product& product) {
  if (!product.bias || product.bias->has_codes()) return false;
  const bool is_fused = product.sum != product.node->output &&
                        site.graph.producer(product.sum).origin == product.node->origin;
  return is_fused ||
         (!is_any_of<op::Quantize>(site.last_node().op) && !has_constant_scales(site, product));
}

}  // namespace

Product::Offset::Offset(Rational steps)
    : exact(std::move(steps)),
      nearest(nearest_even_within(exact, range_of_bits(Arithmetic::kUnlimited - 3))),
      rest(Rational(exact - nearest).get_d()) {}

Rational Product::step(int64_t channel) const {
  // A double holds the product of two float32 values.
  const Rational both(data.scales[0] * channels[channel].weight_scale);
  return alpha == 1 ? both : Rational(both * alpha);
}

std::vector<NodeId> product_nodes(const Site& site) {
  std::vector<NodeId> nodes;
  std::ranges::copy_if(site.region.nodes, std::back_inserter(nodes), [&](NodeId id) {
    return is_any_of<op::Conv, op::MatMul, op::Gemm>(site.graph.nodes[id].op);
  });
  return nodes;
}

bool gives_the_accumulator(const Site& site) {
  return is_any_of<op::Round>(site.last_node().op) &&
         is_integer(site.value(site.region.output).type);
}

Product product_at(const Site& site, NodeId id) {
  const Node& node = site.graph.nodes[id];
  Factor data = operand_of(site, node.inputs[0]);
  Factor weights = operand_of(site, node.inputs[1]);
  for (const ValueId value : {node.output, site.region.output})
    known_if(element_count(site.value(value).shape) > 0, "it is empty");
  const bool weights_are_left = !is_any_of<op::Conv>(node.op) && weights.is_per_tensor() &&
                                !weights.constant && (data.constant || !data.is_per_tensor());
  if (weights_are_left) std::swap(data, weights);
  known_if(data.is_per_tensor(), "its data have more than one scale or zero point");

  Product product{&node,
                  weights_are_left,
                  {site.graph, node, weights_are_left},
                  std::move(data),
                  std::move(weights)};
  if (const auto* gemm = std::get_if<op::Gemm>(&node.op)) product.alpha = gemm->alpha;
  known_if(product.alpha != 0 && std::isfinite(product.alpha), "its alpha is zero or not finite");
  product.sum = node.output;
  product.sum_axis = product.contraction.output_axis();
  read_weight_parameters(product);
  if (node.inputs.size() > 2) {
    read_own_bias(site, product);
  } else {
    read_added_bias(site, product);
  }
  for (int64_t channel = 0; product.bias && channel < std::ssize(product.channels); ++channel) {
    product.channels[channel].offset =
        Product::Offset(product.bias_at(channel).value / product.step(channel));
  }
  product.adds_bias_in_float = adds_bias_in_float(site, product);
  const Node& last = site.last_node();
  if (is_any_of<op::Quantize>(last.op) && !has_parameters(site, last)) return product;
  if (std::optional<Tail> tail = tail_of(site); tail && tail->start == product.sum)
    product.tail = tail;
  return product;
}

}  // namespace exactq::prover
