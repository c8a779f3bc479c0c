#include "driver/exporting/float_nodes.hpp"

#include <algorithm>
#include <set>

namespace exactq {
namespace {

bool is_float_arithmetic(const Graph& graph, const Node& node) {
  const auto is_float_value = [&](ValueId id) { return is_float(graph.values[id].type); };
  return !is_any_of<op::Quantize, op::Dequantize, op::Round, op::Cast, op::Reshape, op::Move,
                    op::Concat, op::Gather, op::Where>(node.op) &&
         std::ranges::any_of(node.inputs, is_float_value);
}

}  // namespace

std::vector<std::string> float_nodes_left(const exporter::Source& source,
                                          const std::vector<Region>& regions,
                                          const std::vector<ExportedRegion>& outcomes,
                                          const Model& written) {
  const Graph& graph = source.graph();
  std::set<int> accounted_for;
  for (size_t i = 0; i < regions.size(); ++i) {
    if (outcomes[i].is_boundary || (outcomes[i].lowered && outcomes[i].method != "unchanged"))
      continue;
    for (const NodeId id : regions[i].nodes) accounted_for.insert(graph.nodes[id].origin);
  }
  // A new node may have the type and the output of one that it replaces, but not its inputs.
  std::set<std::pair<std::string, std::vector<std::string>>> kept;
  for (const ModelNode& node : written.nodes) kept.emplace(node.op_type, node.inputs);
  std::vector<bool> needs_input(graph.values.size());
  for (const ValueId id : graph.inputs) needs_input[id] = true;
  std::vector<std::string> labels;
  for (const Node& node : graph.nodes) {
    needs_input[node.output] =
        std::ranges::any_of(node.inputs, [&](ValueId id) { return needs_input[id]; });
    const ModelNode& origin = source.origin_of(node);
    if (needs_input[node.output] && is_float_arithmetic(graph, node) &&
        kept.contains({origin.op_type, origin.inputs}) &&
        accounted_for.insert(node.origin).second) {
      labels.push_back(node.label);
    }
  }
  return labels;
}

}  // namespace exactq
