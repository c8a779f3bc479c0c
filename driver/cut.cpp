#include "driver/cut.hpp"

#include <algorithm>
#include <set>

namespace exactq {
namespace {

bool is_rounding(const Graph& graph, ValueId id) {
  return graph.values[id].producer != kNone &&
         std::holds_alternative<op::Round>(graph.producer(id).op);
}

Port port_for(const std::string& name, const Value& value) {
  return {name, value.type, std::vector<Dimension>(value.shape.begin(), value.shape.end())};
}

}  // namespace

Cutter::Cutter(const Model& model, const Graph& graph)
    : model_(model), graph_(graph), values_(graph.aliases.begin(), graph.aliases.end()) {
  for (ValueId id = 0; id < std::ssize(graph.values); ++id)
    values_.emplace(graph.values[id].name, id);
  values_.erase("");
  for (int index = 0; index < std::ssize(model.nodes); ++index) {
    for (const std::string& output : model.nodes[index].outputs) producers_.emplace(output, index);
  }
}

ValueId Cutter::boundary(const std::string& name, const Region& region) const {
  const auto found = values_.find(name);
  if (found == values_.end() || graph_.values[found->second].real) return kNone;
  // A graph output's name is that of its rounding, but other nodes go on with the real value.
  const bool is_passed_by =
      is_rounding(graph_, found->second) && std::ranges::count(region.inputs, found->second) == 0;
  return is_passed_by ? kNone : found->second;
}

std::optional<Cut> Cutter::cut(const Region& region) const {
  std::string output = graph_.values[region.output].name;
  if (output.empty() && is_rounding(graph_, region.output))
    output = graph_.values[graph_.producer(region.output).inputs[0]].name;
  if (output.empty()) return std::nullopt;

  Cut cut{{.opsets = model_.opsets,
           .outputs = {port_for(output, graph_.values[region.output])},
           .name = "region"}};
  std::set<int, std::greater<>> nodes{producers_.at(output)};
  std::set<std::pair<ValueId, std::string>> ends;
  for (const int index : nodes) {
    for (const std::string& name : model_.nodes[index].inputs) {
      if (const auto found = model_.initializers.find(name); found != model_.initializers.end()) {
        cut.model.initializers.insert(*found);
      } else if (const ValueId id = boundary(name, region); id != kNone) {
        ends.emplace(id, name);
      } else if (!name.empty()) {
        nodes.insert(producers_.at(name));
      }
    }
  }
  for (const auto& [id, name] : ends) {
    if (producers_.contains(name) && nodes.contains(producers_.at(name))) continue;
    if (const Value& value = graph_.values[id]; value.constant) {
      cut.model.initializers.emplace(name, value.constant);
    } else {
      cut.model.inputs.push_back(port_for(name, value));
      cut.inputs.push_back(id);
    }
  }
  for (auto index = nodes.rbegin(); index != nodes.rend(); ++index)
    cut.model.nodes.push_back(model_.nodes[*index]);
  return cut;
}

}  // namespace exactq
