#include "driver/auditing/edits.hpp"

#include "graph/builder.hpp"
#include "graph/prune.hpp"

namespace exactq {
namespace {

using prover::known_if;

constexpr int64_t kFirstOpsetWithAxis = 13;

Inlet bias_inlet(const Model& model, const Graph& graph, const prover::Product& product) {
  if (product.node->inputs.size() > 2) return {product.node->origin, 2};
  const Node& add = graph.producer(product.sum);
  known_if(model.nodes[add.origin].inputs.size() == 2,
           "its bias is added together with other tensors");
  return {add.origin, add.inputs[0] == product.bias->value ? 0 : 1};
}

Dequantized new_bias(const Graph& graph, const prover::Product& product,
                     const prover::Refit& refit) {
  const bool is_added = product.node->inputs.size() == 2;
  const Shape& sum = graph.values[product.sum].shape;
  // An Add broadcasts it, and it must not lower the rank of the sum.
  const size_t old_rank = graph.values[product.bias->value].shape.size();
  Shape shape(is_added ? std::max(sum.size() - product.sum_axis, old_rank)
              : product.contraction.is_convolution() ? 1
                                                     : 2 - product.sum_axis,
              1);
  const int axis = is_added ? product.sum_axis - static_cast<int>(sum.size() - shape.size()) : 0;
  shape[axis] = std::ssize(refit.channels);
  Dequantized bias{
      Tensor(DataType::Int32, shape), {}, std::vector<int64_t>(refit.channels.size()), axis};
  for (const prover::Refit::Channel& channel : refit.channels) {
    bias.codes.set_integer(std::ssize(bias.scales), channel.bias);
    bias.scales.push_back(channel.bias_scale);
  }
  // One value for all stays one, since the number of channels may be symbolic.
  const Shape& old_shape = graph.values[product.bias->value].shape;
  const std::vector<int64_t> codes = bias.codes.integers();
  if (element_count(old_shape) == 1 && bias.is_per_tensor() &&
      std::ranges::count(codes, codes[0]) == std::ssize(codes))
    bias.codes = Tensor::of_integers(DataType::Int32, old_shape, {codes[0]});
  return bias;
}

Dequantized new_weights(const Graph& graph, const prover::Product& product,
                        const prover::Refit& refit) {
  const ValueId taken = product.node->inputs[product.weights_are_left ? 0 : 1];
  const bool is_vector = graph.producer(taken).origin == product.node->origin;
  known_if(product.contraction.weight_axis() != kNone && !is_vector,
           "its weights have no axis for the channels");
  Dequantized weights{refit.weights, {}, {}, product.contraction.weight_axis()};
  for (size_t i = 0; i < refit.channels.size(); ++i) {
    weights.scales.push_back(refit.channels[i].weight_scale);
    weights.zero_points.push_back(product.channels[i].weight_zero_point);
  }
  return weights;
}

std::string write(ModelBuilder& builder, const std::string& stem, Dequantized constant) {
  ModelBuilder::Attributes attributes;
  Shape shape{std::ssize(constant.scales)};
  if (constant.is_per_tensor()) {
    shape.clear();
    constant.scales.resize(1);
    constant.zero_points.resize(1);
  } else {
    attributes["axis"] = constant.axis;
  }
  // Before opset 21, only ONNX Runtime's own DQ takes 4-bit and 16-bit codes.
  const DataType type = constant.codes.type();
  const bool is_standard =
      bit_width(type) == 8 || type == DataType::Int32 || builder.model().opsets.at("") >= 21;
  return builder.node(is_standard ? "DequantizeLinear" : "com.microsoft.DequantizeLinear",
                      {builder.constant(constant.codes, stem + "_fixed"),
                       builder.constant(Tensor::of_reals(DataType::Float32, shape, constant.scales),
                                        stem + "_fixed_scale"),
                       builder.constant(Tensor::of_integers(type, shape, constant.zero_points),
                                        stem + "_fixed_zero_point")},
                      std::move(attributes));
}

}  // namespace

bool Dequantized::is_per_tensor() const {
  return std::ranges::count(scales, scales[0]) == std::ssize(scales) &&
         std::ranges::count(zero_points, zero_points[0]) == std::ssize(zero_points);
}

Edits edits_for(const Model& model, const Graph& graph, const prover::Product& product,
                const prover::Refit& refit) {
  const ModelNode& node = model.nodes[product.node->origin];
  const bool is_float_operator =
      node.domain.empty() && (node.op_type == "Conv" || node.op_type == "ConvTranspose" ||
                              node.op_type == "Gemm" || node.op_type == "MatMul");
  known_if(is_float_operator, "it is an integer operator already");
  known_if(graph.values[product.sum].type == DataType::Float32, "it does not compute in float32");
  known_if(product.contraction.channels() == graph.values[product.sum].shape[product.sum_axis],
           "it has a batch of weights");

  Edits edits;
  if (product.bias)
    edits.emplace(bias_inlet(model, graph, product), new_bias(graph, product, refit));
  if (refit.weights)
    edits.emplace(Inlet(product.node->origin, product.weights_are_left ? 0 : 1),
                  new_weights(graph, product, refit));
  for (const auto& [inlet, constant] : edits) {
    known_if(constant.is_per_tensor() || model.opsets.at("") >= kFirstOpsetWithAxis,
             "a scale for each channel needs opset 13");
  }
  return edits;
}

Model edited(const Model& model, const Edits& edits) {
  if (edits.empty()) return model;
  ModelBuilder builder(model);
  builder.model().nodes.clear();
  auto next = edits.begin();
  for (int index = 0; index < std::ssize(model.nodes); ++index) {
    ModelNode node = model.nodes[index];
    for (; next != edits.end() && next->first.first == index; ++next) {
      std::string& input = node.inputs[next->first.second];
      input = write(builder, input, next->second);
      if (node.op_type != "Gemm" || next->first.second != 2) continue;
      // The bias is now in steps of the accumulator, which alpha scales.
      node.attributes.erase("beta");
      if (node.attributes.contains("alpha")) node.attributes["beta"] = node.attributes.at("alpha");
    }
    builder.model().nodes.push_back(std::move(node));
  }
  drop_unused(builder.model());
  return std::move(builder.model());
}

}  // namespace exactq
