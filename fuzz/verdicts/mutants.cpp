#include "fuzz/verdicts/mutants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fuzz/edits.hpp"
#include "graph/builder.hpp"
#include "graph/prune.hpp"

namespace exactq::fuzz::verdicts {
namespace {

template <class Container>
auto& one_of(Container& all, Choices& choose) {
  return *std::next(all.begin(), choose.below(std::ssize(all)));
}

void rename(Model& model, const std::map<std::string, std::string>& names) {
  const auto change = [&](std::string& name) {
    if (names.contains(name)) name = names.at(name);
  };
  for (ModelNode& node : model.nodes) {
    std::ranges::for_each(node.inputs, change);
    std::ranges::for_each(node.outputs, change);
  }
}

void change_element(Tensor& tensor, Choices& choose) {
  if (tensor.size() == 0) return;
  tensor = tensor.clone();
  const int64_t index = choose.below(tensor.size());
  if (tensor.type() == DataType::Float32) {
    tensor.elements<float>()[index] *=
        static_cast<float>(1 + std::ldexp(choose.real(-1, 1), -static_cast<int>(choose.below(20))));
  } else if (is_integer(tensor.type())) {
    // From one step to the size of the value itself.
    const int64_t value = tensor.integer_at(index);
    const int64_t step = std::max(std::abs(value / 2) >> choose.below(24), choose.between(1, 3));
    const __int128_t moved = __int128_t{value} + (choose.one_in(2) ? step : -step);
    const Range range = range_of(tensor.type());
    tensor.set_integer(index,
                       static_cast<int64_t>(std::clamp<__int128_t>(moved, range.low, range.high)));
  }
}

// Both ways keep the output's shape more often than a single change does.
void change_list(std::span<int64_t> list, Choices& choose) {
  if (list.empty()) return;
  int64_t& one = one_of(list, choose);
  int64_t& other = one_of(list, choose);
  if (choose.one_in(2) || std::max(std::abs(one / 2), std::abs(other / 2)) > INT32_MAX) {
    std::swap(one, other);
  } else {
    ++one;
    --other;
  }
}

void change_constant(Model& model, ModelNode& node, Choices& choose) {
  if (node.inputs.empty()) return;
  const auto constant = model.initializers.find(one_of(node.inputs, choose));
  if (constant == model.initializers.end()) return;
  Tensor& tensor = constant->second;
  if (tensor.type() != DataType::Int64 || choose.one_in(2)) return change_element(tensor, choose);
  tensor = tensor.clone();
  change_list(tensor.elements<int64_t>(), choose);
}

void change_attribute(Model&, ModelNode& node, Choices& choose) {
  if (node.attributes.empty()) return;
  Attribute& attribute = one_of(node.attributes, choose).second;
  if (auto* number = std::get_if<int64_t>(&attribute)) *number += choose.pick({1, -1});
  if (auto* real = std::get_if<float>(&attribute))
    *real += static_cast<float>(choose.real(-0.1, 0.1));
  if (auto* list = std::get_if<std::vector<int64_t>>(&attribute)) change_list(*list, choose);
}

void change_operator(Model&, ModelNode& node, Choices& choose) {
  static const std::vector<std::vector<std::string>> kKin{
      {"GlobalMaxPool", "GlobalAveragePool"},
      {"MaxPool", "AveragePool"},
      {"ReduceMax", "ReduceMin", "ReduceMean", "ReduceSum"},
      {"Add", "Sub", "Mul", "Div", "Max", "Min"},
      {"Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"},
      {"And", "Or", "Xor"},
      {"ArgMax", "ArgMin"},
      {"Floor", "Ceil", "Round", "Abs", "Relu", "Neg", "Identity"},
      {"Sigmoid", "HardSigmoid", "Tanh", "Erf"},
      {"Softmax", "LogSoftmax"}};
  for (const std::vector<std::string>& kin : kKin) {
    if (std::ranges::count(kin, node.op_type) != 0) node.op_type = one_of(kin, choose);
  }
}

void swap_operands(Model&, ModelNode& node, Choices& choose) {
  if (!node.inputs.empty()) std::swap(one_of(node.inputs, choose), one_of(node.inputs, choose));
}

// The same window, one element farther on.
void shift_slice(Model& model, ModelNode& node, Choices&) {
  for (size_t i = 1; node.op_type == "Slice" && i < 3 && i < node.inputs.size(); ++i) {
    if (!model.initializers.contains(node.inputs[i])) continue;
    Tensor& bound = model.initializers[node.inputs[i]];
    bound = bound.clone();
    if (bound.size() > 0 && bound.integer_at(0) < INT32_MAX)
      bound.set_integer(0, bound.integer_at(0) + 1);
  }
}

// For a DQ, its Q goes too, which fuses two regions.
void drop(Model& model, ModelNode& node, Choices&) {
  if (node.inputs.empty()) return;
  const auto before =
      std::ranges::find(model.nodes, std::vector{node.inputs[0]}, &ModelNode::outputs);
  const bool fuses = node.op_type == "DequantizeLinear" && before != model.nodes.end() &&
                     before->op_type == "QuantizeLinear";
  node = {"Identity", {fuses ? before->inputs[0] : node.inputs[0]}, {node.outputs[0]}};
}

void swap_outputs(Model& model, ModelNode&, Choices& choose) {
  const std::string one = one_of(model.outputs, choose).name;
  const std::string other = one_of(model.outputs, choose).name;
  rename(model, {{one, other}, {other, one}});
}

// Has `make` write nodes in place of this one. It returns their result.
template <class Make>
void replace(Model& model, ModelNode& node, Make make) {
  ModelBuilder builder(model);
  const auto place = &node - model.nodes.data();
  builder.model().nodes.resize(place);
  const std::string result = make(builder);
  builder.model().nodes.push_back({"Identity", {result}, {node.outputs[0]}});
  builder.model().nodes.insert(builder.model().nodes.end(), model.nodes.begin() + place + 1,
                               model.nodes.end());
  model = std::move(builder.model());
}

std::string cast(ModelBuilder& builder, const std::string& x, DataType type) {
  return builder.node("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
}

// The type of the codes that a Q or a Cast makes; nothing for other nodes and types.
std::optional<DataType> bytes_made_by(const Model& model, const ModelNode& node) {
  std::optional<DataType> type;
  if (node.op_type == "Cast")
    type = data_type_from_onnx(std::get<int64_t>(node.attributes.at("to")));
  if (node.op_type == "QuantizeLinear" && node.inputs.size() == 3 &&
      model.initializers.contains(node.inputs[2]))
    type = model.initializers.at(node.inputs[2]).type();
  return type == DataType::UInt8 || type == DataType::Int8 ? type : std::nullopt;
}

// It is wrong to cast before clipping, but only for huge floats.
void spell_out_q(Model& model, ModelNode& node, Choices& choose) {
  const std::optional<DataType> type = bytes_made_by(model, node);
  if (!type || node.op_type != "QuantizeLinear") return;
  replace(model, node, [&](ModelBuilder& builder) {
    const std::string steps =
        builder.node("Round", {builder.node("Div", {node.inputs[0], node.inputs[1]})});
    const std::string sum =
        builder.node("Add", {steps, cast(builder, node.inputs[2], DataType::Float32)});
    const DataType wide = choose.pick({DataType::Float32, DataType::Int32});
    const auto end = [&](int64_t code) {
      return builder.constant(Tensor::of_reals(wide, {}, {static_cast<double>(code)}));
    };
    const Range range = range_of(*type);
    return cast(builder,
                builder.node("Clip", {cast(builder, sum, wide), end(range.low), end(range.high)}),
                *type);
  });
}

// The codes go through a table, which may be an entry short, or a step or two off in places.
void add_table(Model& model, ModelNode& node, Choices& choose) {
  const std::optional<DataType> type = bytes_made_by(model, node);
  if (!type) return;
  replace(model, node, [&](ModelBuilder& builder) {
    const Range range = range_of(*type);
    std::vector<int64_t> entries;
    for (int64_t code = range.low; code <= range.high; ++code) entries.push_back(code);
    if (choose.one_in(2)) std::swap(entries[0], entries[1]);
    if (choose.one_in(3)) std::swap(entries[choose.below(254)], entries[choose.below(254)]);
    if (choose.one_in(3)) entries.pop_back();
    const std::string codes = builder.node(node.op_type, node.inputs, node.attributes);
    const std::string index = builder.node(
        "Sub", {cast(builder, codes, DataType::Int64), builder.scalar(DataType::Int64, range.low)});
    return builder.node(
        "Gather",
        {builder.constant(Tensor::of_integers(*type, {std::ssize(entries)}, entries)), index});
  });
}

// The node's first input is reversed along its last axis.
void add_movement(Model& model, ModelNode& node, Choices&) {
  if (node.inputs.empty() || node.outputs.size() != 1 || !node.domain.empty()) return;
  replace(model, node, [&](ModelBuilder& builder) {
    const std::string last = builder.integers({-1});
    ModelBuilder::Names inputs = node.inputs;
    inputs[0] = builder.node("Slice", {inputs[0], last, builder.integers({INT32_MIN}), last, last});
    return builder.node(node.op_type, inputs, node.attributes);
  });
}

bool is_same(const Model& a, const Model& b) {
  const auto parts = [](const ModelNode& node) {
    return std::tie(node.op_type, node.inputs, node.outputs, node.attributes);
  };
  return a.initializers == b.initializers && std::ranges::equal(a.nodes, b.nodes, {}, parts, parts);
}

}  // namespace

Model mutant_of(Model model, Choices& choose) {
  const Model before = model;
  for (int attempt = 0; attempt < 16 && !model.nodes.empty() && is_same(model, before); ++attempt) {
    const auto mutate = choose.pick({change_constant, change_constant, change_attribute,
                                     change_operator, change_operator, swap_operands, shift_slice,
                                     drop, swap_outputs, spell_out_q, add_table, add_movement});
    mutate(model, one_of(model.nodes, choose), choose);
  }
  drop_unused(model);
  return model;
}

Model disguised(Model model, Choices& choose) {
  std::map<std::string, std::string> names;
  for (const ModelNode& node : model.nodes) {
    for (const std::string& name : node.outputs) {
      if (!name.empty() && std::ranges::count(model.outputs, name, &Port::name) == 0)
        names.emplace(name, fmt::format("inner {}", names.size()));
    }
  }
  rename(model, names);
  if (choose.one_in(2)) std::ranges::reverse(model.inputs);
  if (choose.one_in(2)) std::ranges::reverse(model.outputs);
  return model;
}

}  // namespace exactq::fuzz::verdicts
