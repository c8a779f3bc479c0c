#include "driver/cutter.hpp"

#include <algorithm>
#include <cmath>

namespace exactq {
namespace {

// The tensors that descend from an input.
std::set<std::string> varying_names(const Model& model) {
  std::set<std::string> names;
  for (const Port& port : model.inputs) names.insert(port.name);
  for (const ModelNode& node : model.nodes) {
    if (std::ranges::any_of(node.inputs, [&](const std::string& x) { return names.contains(x); }))
      names.insert(node.outputs.begin(), node.outputs.end());
    names.erase("");
  }
  return names;
}

// The Q that these codes come from, through whatever keeps their type, such as a Reshape.
const Node* quantizer_behind(const Graph& graph, ValueId codes) {
  const DataType type = graph.values[codes].type;
  while (graph.values[codes].producer != kNone) {
    const Node& node = graph.producer(codes);
    if (std::holds_alternative<op::Quantize>(node.op)) return &node;
    const auto source = std::ranges::find_if(node.inputs, [&](ValueId id) {
      return id != kNone && graph.values[id].type == type && !graph.values[id].constant;
    });
    if (source == node.inputs.end()) break;
    codes = *source;
  }
  return nullptr;
}

// A Q's scale or zero point, if it is one constant that keeps each code far inside float32's range.
double plain_parameter(const Tensor& parameter, double otherwise) {
  if (!parameter || parameter.size() != 1) return otherwise;
  const double value = parameter.real_at(0);
  return 0x1p-60 < std::abs(value) && std::abs(value) < 0x1p60 ? static_cast<float>(value)
                                                               : otherwise;
}

}  // namespace

Port port_of(const Value& value) {
  return {value.name, value.type, std::vector<Dimension>(value.shape.begin(), value.shape.end())};
}

Cutter::Cutter(const Model& model, const Graph& graph)
    : model_(model),
      graph_(graph),
      stream_sums_(rounded_stream_sums(model, graph)),
      names_(graph.values.size()) {
  std::vector<ValueId> roundings(graph.values.size(), kNone);
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) reads_.emplace(node.origin, input);
    if (std::holds_alternative<op::Round>(node.op)) roundings[node.inputs[0]] = node.output;
  }
  for (int index = 0; index < std::ssize(model.nodes); ++index) {
    for (const std::string& name : model.nodes[index].outputs) producers_[name] = index;
  }
  producers_.erase("");
  const std::set<std::string> varying = varying_names(model);
  const auto add = [&](const std::string& name, ValueId id) {
    if (!varying.contains(name)) return;
    if (const Tensor& constant = graph.values[id].constant) {
      from_shapes_[name] = constant;
    } else {
      add_name(name, graph.values[id].real ? roundings[id] : id);
    }
  };
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) add(graph.values[id].name, id);
  for (const auto& [name, id] : graph.aliases) add(name, id);
}

void Cutter::add_name(const std::string& name, ValueId value) {
  if (value == kNone || graph_.values[value].constant) return;
  visible_[name] = value;
  if (names_[value].empty()) names_[value] = name;
}

Port Cutter::port_for(const std::string& name) const {
  Port port = port_of(graph_.values[visible_.at(name)]);
  port.name = name;
  return port;
}

// One name stands for a real value and for its rounding, and only some nodes take the rounding.
bool Cutter::may_cut(int consumer, ValueId value) const {
  const NodeId producer = graph_.values[value].producer;
  const bool is_rounding = producer != kNone && is_float(graph_.values[value].type) &&
                           std::holds_alternative<op::Round>(graph_.nodes[producer].op);
  return !is_rounding || reads_.contains({consumer, value});
}

std::set<int> Cutter::nodes_behind(ValueId output,
                                   const std::function<bool(ValueId)>& known) const {
  // Producers precede their consumers, so taking the latest node first visits each once.
  std::set<int, std::greater<>> nodes{producers_.at(names_[output])};
  for (const int node : nodes) {
    for (const std::string& name : model_.nodes[node].inputs) {
      const auto value = visible_.find(name);
      const bool is_edge = value != visible_.end() && value->second != output &&
                           may_cut(node, value->second) && known(value->second);
      if (!is_edge && producers_.contains(name) && !from_shapes_.contains(name))
        nodes.insert(producers_.at(name));
    }
  }
  return {nodes.begin(), nodes.end()};
}

std::string Cutter::unused_name(std::string name) const {
  while (producers_.contains(name) || visible_.contains(name) || model_.initializers.contains(name))
    name += '_';
  return name;
}

Piece Cutter::cut(ValueId output, const std::function<bool(ValueId)>& known) const {
  Piece piece{{.opsets = model_.opsets, .outputs = {port_for(names_[output])}}, {}, {}, output};
  std::set<std::string> defined{""};
  for (const int index : nodes_behind(output, known)) {
    const ModelNode& node = piece.model.nodes.emplace_back(model_.nodes[index]);
    for (const std::string& name : node.inputs) {
      if (!defined.insert(name).second) continue;
      if (visible_.contains(name)) {
        piece.inputs.push_back(visible_.at(name));
        piece.model.inputs.push_back(port_for(name));
      } else {
        piece.model.initializers[name] =
            from_shapes_.contains(name) ? from_shapes_.at(name) : model_.initializers.at(name);
      }
    }
    for (const std::string& name : node.outputs) {
      defined.insert(name);
      if (visible_.contains(name) && names_[visible_.at(name)] == name)
        piece.inside.push_back(visible_.at(name));
    }
  }
  piece.model.source = model_.source;
  keep_stream_roundings(piece.model, stream_sums_);
  return piece;
}

std::optional<Piece> Cutter::cut(const Region& region) const {
  if (names_[region.output].empty()) return std::nullopt;
  return cut(region.output, [](ValueId) { return true; });
}

// The DQ that the model has there, and a Q that undoes it.
void Cutter::requantize_output(ValueId codes, Model& piece) const {
  const auto reader = std::ranges::find_if(graph_.nodes, [&](const Node& node) {
    return is_any_of<op::Dequantize>(node.op) && node.inputs[0] == codes &&
           model_.nodes[node.origin].op_type == "DequantizeLinear";
  });
  if (reader == graph_.nodes.end() || !is_code(graph_.values[codes].type) ||
      !piece.opsets.contains(""))
    return;
  const Tensor& scale = graph_.values[reader->inputs[1]].constant;
  const Tensor& zero_point = graph_.values[reader->inputs[2]].constant;
  if (plain_parameter(scale, 0) == 0 || scale.type() != DataType::Float32 || !zero_point) return;

  std::string& output = piece.outputs[0].name;
  const auto fresh = [&](const char* role) { return unused_name(names_[codes] + role); };
  piece.initializers[fresh(".scale")] = scale.reshaped({});
  piece.initializers[fresh(".zero_point")] = zero_point.reshaped({});
  const auto append = [&](ModelNode node, const char* role) {
    node.inputs.insert(node.inputs.begin(), output);
    node.outputs = {output = fresh(role)};
    piece.nodes.push_back(std::move(node));
  };
  const std::vector parameters{fresh(".scale"), fresh(".zero_point")};
  const std::string& domain = model_.nodes[reader->origin].domain;
  append({.op_type = "DequantizeLinear", .inputs = parameters, .domain = domain}, ".real");
  // Side by side, a runtime would drop the two before it chose its kernels.
  append({.op_type = "Neg"}, ".negated");
  append({.op_type = "Neg"}, ".restored");
  append({.op_type = "QuantizeLinear", .inputs = parameters, .domain = domain}, ".again");
}

std::optional<Surrounded> Cutter::surround(const Piece& piece,
                                           const std::vector<Tensor>& inputs) const {
  constexpr int64_t kOpsetWithAllCodes = 21;
  const auto opset = model_.opsets.find("");
  const int64_t version = opset == model_.opsets.end() ? 0 : opset->second;
  Surrounded surrounded{
      piece.model, inputs, {.opsets = model_.opsets, .outputs = piece.model.inputs}};
  Model& quantizers = surrounded.quantizers;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Port& port = surrounded.model.inputs[i];
    const DataType type = port.type;
    if (!is_code(type) || !visible_.contains(port.name)) continue;
    const Node* quantizer = quantizer_behind(graph_, visible_.at(port.name));
    if (quantizer == nullptr) continue;
    const bool is_standard = version >= (bit_width(type) == 8 ? 10 : kOpsetWithAllCodes);
    if (!is_standard && !model_.opsets.contains("com.microsoft")) continue;

    const double scale = plain_parameter(graph_.values[quantizer->inputs[1]].constant, 1);
    const double zero_point = plain_parameter(graph_.values[quantizer->inputs[2]].constant, 0);
    std::vector<double> reals = inputs[i].reals();
    for (double& real : reals) real = static_cast<float>((real - zero_point) * scale);
    surrounded.inputs[i] = Tensor::of_reals(DataType::Float32, inputs[i].shape(), reals);

    const auto fresh = [&](const char* role) { return unused_name(port.name + role); };
    const ModelNode node{.op_type = "QuantizeLinear",
                         .inputs = {fresh(".real"), fresh(".scale"), fresh(".zero_point")},
                         .outputs = {port.name},
                         .domain = is_standard ? "" : "com.microsoft"};
    quantizers.initializers[node.inputs[1]] = Tensor::of_reals(DataType::Float32, {}, {scale});
    quantizers.initializers[node.inputs[2]] = Tensor::of_reals(type, {}, {zero_point});
    quantizers.nodes.push_back(node);
    port.name = node.inputs[0];
    port.type = DataType::Float32;
  }
  if (quantizers.nodes.empty()) return std::nullopt;
  Model& model = surrounded.model;
  quantizers.inputs = model.inputs;
  model.initializers.insert(quantizers.initializers.begin(), quantizers.initializers.end());
  model.nodes.insert(model.nodes.begin(), quantizers.nodes.begin(), quantizers.nodes.end());
  requantize_output(piece.output, model);
  return surrounded;
}

}  // namespace exactq
