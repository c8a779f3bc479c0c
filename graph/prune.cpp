#include "graph/prune.hpp"

#include <algorithm>
#include <unordered_set>

namespace exactq {

void drop_unused(Model& model) {
  std::unordered_set<std::string> needed;
  for (const Port& output : model.outputs) needed.insert(output.name);
  const auto is_needed = [&](const std::string& name) {
    return !name.empty() && needed.contains(name);
  };
  std::vector<ModelNode> kept;
  for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, is_needed)) continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  model.nodes = std::move(kept);
  std::erase_if(model.initializers, [&](const auto& entry) { return !is_needed(entry.first); });
  std::erase_if(model.opsets, [&](const auto& opset) {
    return !opset.first.empty() &&
           std::ranges::count(model.nodes, opset.first, &ModelNode::domain) == 0;
  });
}

}  // namespace exactq
