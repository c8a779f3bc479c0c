#include "graph/region.hpp"

#include <set>

namespace exactq {

Region region_of(const Graph& graph, ValueId stored) {
  // Producers precede their consumers, so taking the latest node first visits each once.
  std::set<NodeId, std::greater<>> nodes{graph.values[stored].producer};
  std::set<ValueId> inputs;
  for (const NodeId node : nodes) {
    for (const ValueId input : graph.nodes[node].inputs) {
      if (graph.values[input].real) {
        nodes.insert(graph.values[input].producer);
      } else {
        inputs.insert(input);
      }
    }
  }
  return {stored, {nodes.rbegin(), nodes.rend()}, {inputs.begin(), inputs.end()}};
}

std::vector<Region> regions_for(const Graph& graph, const std::vector<ValueId>& wanted) {
  std::vector<bool> needed(graph.values.size());
  for (const ValueId id : wanted) needed[id] = true;

  std::vector<Region> regions;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!needed[node->output] || graph.values[node->output].constant) continue;
    regions.push_back(region_of(graph, node->output));
    for (const ValueId input : regions.back().inputs) needed[input] = true;
  }
  std::ranges::reverse(regions);
  return regions;
}

}  // namespace exactq
