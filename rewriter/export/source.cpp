#include "rewriter/export/source.hpp"

#include <algorithm>

namespace exactq::exporter {

Source::Source(const Model& original, Graph resolved)
    : model(original),
      sizes(original, resolved),
      graph_(std::move(resolved)),
      by_name_(values_by_name(graph_)) {
  for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
    if (sizes.has_varying_contents(id)) graph_.values[id].constant = {};
  }
}

bool Source::has_varying_settings(const Node& node) const {
  const std::vector<std::string>& inputs = origin_of(node).inputs;
  return std::any_of(inputs.begin() + 1, inputs.end(), [&](const std::string& name) {
    return !name.empty() && sizes.has_varying_contents(value_named(name));
  });
}

bool Source::follows_sizes(const Node& node) const {
  return sizes.varies(node.inputs[0]) || sizes.varies(node.output) || has_varying_settings(node);
}

std::unordered_map<std::string, ValueId> values_by_name(const Graph& graph) {
  std::unordered_map<std::string, ValueId> values(graph.aliases.begin(), graph.aliases.end());
  for (ValueId id = 0; id < std::ssize(graph.values); ++id)
    values.emplace(graph.values[id].name, id);
  return values;
}

}  // namespace exactq::exporter
