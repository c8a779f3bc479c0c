#include "graph/io/sort_nodes.hpp"

#include <unordered_map>

#include "graph/context.hpp"

namespace exactq::io {
namespace {

// For each name, the index of the node that makes it.
using Producers = std::unordered_map<std::string_view, int>;
constexpr int kGiven = -1;

Producers find_producers(const Model& model) {
  Producers producers;
  producers.reserve(model.initializers.size() + model.inputs.size() + model.nodes.size());
  for (const auto& [name, value] : model.initializers) producers.emplace(name, kGiven);
  for (const Port& input : model.inputs) {
    if (!producers.emplace(input.name, kGiven).second) {
      throw BadInput("input '{}' is defined twice", input.name);
    }
  }
  for (int index = 0; index < std::ssize(model.nodes); ++index) {
    for (const std::string& name : model.nodes[index].outputs) {
      if (!name.empty() && !producers.emplace(name, index).second) {
        throw BadInput("{}: '{}' is defined twice", label_of(model.nodes[index]), name);
      }
    }
  }
  return producers;
}

// A depth-first search on a stack of its own, since a chain of nodes can be long.
std::vector<int> topological_order(const std::vector<ModelNode>& nodes,
                                   const Producers& producers) {
  enum class State : uint8_t { Unseen, Open, Placed };
  std::vector<State> states(nodes.size(), State::Unseen);
  std::vector<size_t> inputs_seen(nodes.size());
  std::vector<int> order;
  std::vector<int> stack;
  for (int index = static_cast<int>(nodes.size()); index-- > 0;) stack.push_back(index);

  while (!stack.empty()) {
    const int index = stack.back();
    const ModelNode& node = nodes[index];
    if (inputs_seen[index] == node.inputs.size()) {
      if (std::exchange(states[index], State::Placed) != State::Placed) order.push_back(index);
      stack.pop_back();
      continue;
    }
    states[index] = State::Open;
    const std::string& name = node.inputs[inputs_seen[index]++];
    if (name.empty()) continue;
    const auto producer = producers.find(name);
    if (producer == producers.end()) {
      throw BadInput("{}: input '{}' is not defined", label_of(node), name);
    }
    if (producer->second == kGiven) continue;
    if (states[producer->second] == State::Open) {
      throw BadInput("{}: input '{}' closes a cycle", label_of(node), name);
    }
    stack.push_back(producer->second);
  }
  return order;
}

}  // namespace

void sort_nodes(Model& model) {
  const Producers producers = find_producers(model);
  for (const Port& output : model.outputs) {
    if (!producers.contains(output.name)) throw BadInput("output '{}' is not defined", output.name);
  }
  std::vector<ModelNode> sorted;
  sorted.reserve(model.nodes.size());
  for (const int index : topological_order(model.nodes, producers)) {
    sorted.push_back(std::move(model.nodes[index]));
  }
  model.nodes = std::move(sorted);
}

}  // namespace exactq::io
