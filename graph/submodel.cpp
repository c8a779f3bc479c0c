#include "graph/submodel.hpp"

#include <algorithm>
#include <set>

namespace exactq {
namespace {

// A model's tensor is a value's name, or an alias of one.
std::map<std::string, Tensor> constants_by_name(const Graph& graph) {
  std::map<std::string, Tensor> constants;
  for (const Value& value : graph.values) {
    if (value.constant) constants[value.name] = value.constant;
  }
  for (const auto& [name, id] : graph.aliases) {
    if (graph.values[id].constant) constants[name] = graph.values[id].constant;
  }
  return constants;
}

}  // namespace

Port port_of(const Value& value) {
  return {value.name, value.type, std::vector<Dimension>(value.shape.begin(), value.shape.end())};
}

Model submodel(const Model& model, const Graph& graph, const std::vector<ValueId>& inputs,
               const std::vector<ValueId>& outputs) {
  Model part{.opsets = model.opsets, .name = model.name, .source = model.source};
  std::set<std::string> given;
  std::set<std::string> needed;
  for (const ValueId id : inputs)
    given.insert(part.inputs.emplace_back(port_of(graph.values[id])).name);
  for (const ValueId id : outputs)
    needed.insert(part.outputs.emplace_back(port_of(graph.values[id])).name);

  const std::map<std::string, Tensor> constants = constants_by_name(graph);
  const auto is_wanted = [&](const std::string& name) {
    return !name.empty() && needed.contains(name) && !given.contains(name);
  };
  for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, is_wanted)) continue;
    if (node->op_type == "Shape" || node->op_type == "Size") {
      part.initializers[node->outputs[0]] = constants.at(node->outputs[0]);
      continue;
    }
    needed.insert(node->inputs.begin(), node->inputs.end());
    // A node with several outputs may also make one that is given.
    for (std::string& name : part.nodes.emplace_back(*node).outputs)
      name += given.contains(name) ? ".unused" : "";
  }
  std::ranges::reverse(part.nodes);
  for (const auto& [name, value] : model.initializers) {
    if (is_wanted(name)) part.initializers[name] = value;
  }
  return part;
}

}  // namespace exactq
