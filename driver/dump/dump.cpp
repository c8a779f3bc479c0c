#include "driver/dump/dump.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace exactq::dump {
namespace {

bool has_constant_grid(const Graph& graph, const Node& node) {
  return is_any_of<op::Quantize, op::Dequantize>(node.op) &&
         graph.values[node.inputs[1]].constant && graph.values[node.inputs[2]].constant;
}

}  // namespace

Dump::Dump(const Folder& folder, const Graph& graph, const Cutter& cutter)
    : folder_(folder), graph_(graph) {
  std::vector<const Node*> grids(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (!has_constant_grid(graph, node)) continue;
    const ValueId codes = graph.values[node.output].real ? node.inputs[0] : node.output;
    if (grids[codes] == nullptr) grids[codes] = &node;
  }
  for (const auto& [name, value] : cutter.visible())
    aliases_.emplace(value, Alias{name, grids[value]});
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<op::Dequantize>(node.op) && has_constant_grid(graph, node))
      aliases_.emplace(node.inputs[0], Alias{graph.values[node.output].name, &node, true});
  }
}

Dump::Found Dump::find(ValueId value) const {
  Found found;
  const auto [first, end] = aliases_.equal_range(value);
  for (auto alias = first; alias != end; ++alias) {
    const auto match = folder_.matches.find(alias->second.name);
    if (match == folder_.matches.end()) continue;
    if (!found.candidates.empty() && (alias->second.is_dequantized || match->second.is_shared))
      continue;
    for (const File& file : match->second.files) {
      const Tensor dumped = file.load();
      const std::vector<Reading> readings = readings_of(dumped, graph_, value, alias->second.grid);
      const auto is_known = [&](const Reading& reading) {
        return std::ranges::count(found.candidates, reading.tensor, &Reading::tensor) != 0;
      };
      if (std::ranges::any_of(readings, is_known)) continue;
      for (const Reading& reading : readings) {
        found.candidates.push_back({reading, file.path.filename(), match->second.is_shared,
                                    match->second.is_shared ? match->first : file.path.string()});
      }
      if (!readings.empty() || match->second.is_shared) continue;
      const Value& facts = graph_.values[value];
      found.misfit = fmt::format(
          "{} holds {}{}, which is not {}{} in any known layout, nor on the grid of its codes",
          file.path.filename().string(), name_of(dumped.type()), to_string(dumped.shape()),
          name_of(facts.type), to_string(facts.shape));
    }
  }
  return found;
}

}  // namespace exactq::dump
