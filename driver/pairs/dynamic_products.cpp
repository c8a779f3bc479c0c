#include "driver/pairs/dynamic_products.hpp"

#include <algorithm>
#include <cmath>

#include "driver/program.hpp"
#include "driver/samples.hpp"
#include "graph/builder.hpp"
#include "graph/exceptions.hpp"
#include "graph/ports.hpp"

namespace exactq {
namespace {

// Beyond this, MatMulInteger could wrap where the fused operator does not.
constexpr int64_t kLongestSum = INT32_MAX / (255 * 255);
constexpr double kRoundingOfLargest = 0x1p-16;

using ValuesByName = std::map<std::string, const Value*>;

bool quantizes_too(const ModelNode& node) { return node.op_type == "DynamicQuantizeMatMul"; }

bool is_fused(const ModelNode& node) {
  return quantizes_too(node) || node.op_type == "MatMulIntegerToFloat";
}

// Any other scale could be zero, which has a meaning only in the steps.
bool has_dynamic_scales(const Model& model, const ModelNode& node) {
  const auto is_dynamic = [&](const std::string& scale) {
    return std::ranges::any_of(model.nodes, [&](const ModelNode& each) {
      return each.op_type == "DynamicQuantizeLinear" &&
             std::ranges::count(each.outputs, scale) != 0;
    });
  };
  const auto is_safe = [&](const std::string& scale) {
    return model.initializers.contains(scale) || is_dynamic(scale);
  };
  if (quantizes_too(node)) return is_safe(node.inputs[2]);
  return is_safe(node.inputs[2]) && is_safe(node.inputs[3]) &&
         (is_dynamic(node.inputs[2]) || is_dynamic(node.inputs[3]));
}

void write_steps(ModelBuilder& builder, const ModelNode& node) {
  // As MatMulIntegerToFloat has them: two factors, two scales, two zero points and a bias.
  ModelBuilder::Names in = node.inputs;
  in.resize(7);
  if (quantizes_too(node)) {
    const ModelBuilder::Names a = builder.node_with_outputs(3, "DynamicQuantizeLinear", {in[0]});
    in = {a[0], in[1], a[1], in[2], a[2], in[3], in[4]};
  }
  const std::string sums =
      builder.node("Cast", {builder.node("MatMulInteger", {in[0], in[1], in[4], in[5]})},
                   {{"to", static_cast<int64_t>(DataType::Float32)}});
  const std::string product = builder.node("Mul", {sums, builder.node("Mul", {in[2], in[3]})});
  if (!in[6].empty()) builder.node("Add", {product, in[6]});
  builder.model().nodes.back().outputs = node.outputs;
}

bool steps_agree(const Model& model, const ValuesByName& values, const ModelNode& node) {
  Model alone{.opsets = model.opsets, .outputs = {{node.outputs[0]}}, .nodes = {node}};
  std::vector<InputFacts> facts;
  for (const std::string& name : std::set(node.inputs.begin(), node.inputs.end())) {
    if (model.initializers.contains(name)) {
      alone.initializers[name] = model.initializers.at(name);
    } else if (!name.empty()) {
      alone.inputs.push_back(fixed_port(name, values.at(name)->type, values.at(name)->shape));
      facts.push_back({values.at(name)->shape});
    }
  }
  ModelBuilder steps(alone);
  steps.model().nodes.clear();
  write_steps(steps, node);

  const Program fused(alone, facts);
  Sampler sampler(fused.graph(), 0);
  std::vector<Tensor> inputs;
  for (const ValueId id : fused.graph().inputs)
    inputs.push_back(sampler.sample(id, Spread::Typical));
  const Tensor exact = fused.run_oracle(inputs)[0];
  const Tensor stepped = Program(steps.model(), facts).run_oracle(inputs)[0];
  double largest = 0;
  for (const double value : exact.reals()) largest = std::max(largest, std::fabs(value));
  return exact.shape() == stepped.shape() &&
         std::ranges::equal(exact.reals(), stepped.reals(), [&](double a, double b) {
           return std::fabs(a - b) <= largest * kRoundingOfLargest;
         });
}

bool can_unfuse(const Model& model, const ValuesByName& values, const ModelNode& node) {
  const auto is_known = [&](const std::string& name) {
    return name.empty() || model.initializers.contains(name) || values.contains(name);
  };
  if (!is_fused(node) || !std::ranges::all_of(node.inputs, is_known) ||
      !values.contains(node.inputs[0]) || !has_dynamic_scales(model, node) ||
      values.at(node.inputs[0])->shape.back() > kLongestSum)
    return false;
  try {
    return steps_agree(model, values, node);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::optional<Unfused> with_products_unfused(const Model& original, const Model& lowered,
                                             const std::vector<InputFacts>& inputs) {
  if (std::ranges::none_of(lowered.nodes, is_fused) ||
      std::ranges::any_of(original.nodes, is_fused) ||
      std::ranges::count(original.nodes, "MatMulInteger", &ModelNode::op_type) == 0)
    return std::nullopt;
  const Program program(lowered, inputs);
  ValuesByName values;
  for (const Value& value : program.graph().values) values[value.name] = &value;
  for (const auto& [name, id] : program.graph().aliases) values[name] = &program.graph().values[id];

  ModelBuilder builder(lowered);
  builder.model().nodes.clear();
  for (const ModelNode& node : lowered.nodes) {
    if (can_unfuse(lowered, values, node)) {
      write_steps(builder, node);
    } else {
      builder.model().nodes.push_back(node);
    }
  }
  if (builder.model().nodes.size() == lowered.nodes.size()) return std::nullopt;
  Unfused result{std::move(builder.model())};
  for (const auto& [name, value] : values) {
    if (!value->real) result.stored.insert(name);
  }
  return result;
}

}  // namespace exactq
