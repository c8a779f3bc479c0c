#include "driver/cutter.hpp"

#include <algorithm>

#include "graph/streams.hpp"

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

// A piece of several regions may hold a stream's sum, but not the skips that have it rounded. A
// Cast to a wider type and back rounds it all the same, and changes nothing in a runtime.
void Cutter::keep_stream_roundings(Model& piece) const {
  const std::vector<bool> is_rounded = stream_sums(piece);
  for (auto index = std::ssize(piece.nodes) - 1; index >= 0; --index) {
    const std::string name = piece.nodes[index].outputs[0];
    if (is_rounded[index] || !stream_sums_.contains(name) || name == piece.outputs[0].name)
      continue;
    const DataType type = port_for(name).type;
    const DataType wider = type == DataType::Float32 ? DataType::Float64 : DataType::Float32;
    const std::string sum = piece.nodes[index].outputs[0] = unused_name(name + ".sum");
    const std::string wide = unused_name(name + ".wide");
    piece.nodes.insert(piece.nodes.begin() + index + 1,
                       {{"Cast", {sum}, {wide}, {{"to", static_cast<int64_t>(wider)}}},
                        {"Cast", {wide}, {name}, {{"to", static_cast<int64_t>(type)}}}});
  }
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
  if (!stream_sums_.empty()) keep_stream_roundings(piece.model);
  return piece;
}

std::optional<Piece> Cutter::cut(const Region& region) const {
  if (names_[region.output].empty()) return std::nullopt;
  return cut(region.output, [](ValueId) { return true; });
}

}  // namespace exactq
