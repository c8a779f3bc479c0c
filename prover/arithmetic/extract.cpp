#include "prover/arithmetic/extract.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace exactq::prover {

Extract::Extract(const Site& whole) {
  // A node's output is numbered after its inputs, so taking the latest first visits each once.
  std::set<ValueId, std::greater<>> needed{whole.region.output};
  for (const ValueId id : needed) {
    const Value& value = whole.value(id);
    if (value.producer == kNone || !(value.real || value.constant || id == whole.region.output))
      continue;
    nodes.push_back(value.producer);
    needed.insert(whole.graph.producer(id).inputs.begin(), whole.graph.producer(id).inputs.end());
  }
  values.assign(needed.rbegin(), needed.rend());
  std::ranges::reverse(nodes);
  for (const ValueId id : values) {
    Value value = whole.value(id);
    const NodeId producer = std::exchange(value.producer, kNone);
    tensors.push_back(whole.tensor(id));
    if (!std::ranges::binary_search(nodes, producer)) {
      graph.add_value(std::move(value));
      continue;
    }
    Node node = whole.graph.nodes[producer];
    for (ValueId& input : node.inputs) input = own(input);
    graph.add_node(std::move(node), std::move(value));
  }
  region = region_of(graph, own(whole.region.output));
}

ValueId Extract::own(ValueId of_whole) const {
  return static_cast<ValueId>(std::ranges::lower_bound(values, of_whole) - values.begin());
}

}  // namespace exactq::prover
