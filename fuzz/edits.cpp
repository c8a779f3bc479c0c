#include "fuzz/edits.hpp"

#include <algorithm>
#include <set>

#include "graph/builder.hpp"

namespace exactq::fuzz {

void redirect(Model& model, const std::string& from, const std::string& to) {
  for (ModelNode& node : model.nodes) std::ranges::replace(node.inputs, from, to);
  for (Port& output : model.outputs) {
    if (output.name == from) output.name = to;
  }
}

void feed(Sample& sample, const std::string& name, const Tensor& value) {
  const auto input = std::ranges::find(sample.model.inputs, name, &Port::name);
  if (input != sample.model.inputs.end()) {
    sample.inputs[input - sample.model.inputs.begin()] = value;
    return;
  }
  ModelBuilder builder(std::move(sample.model));
  redirect(builder.model(), name, builder.input("x", value.type(), value.shape()));
  sample.model = std::move(builder.model());
  sample.inputs.push_back(value);
}

void fix(Sample& sample, const std::string& name, const Tensor& value) {
  ModelBuilder builder(std::move(sample.model));
  redirect(builder.model(), name, builder.constant(value, "c"));
  sample.model = std::move(builder.model());
}

void prune(Sample& sample) {
  Model& model = sample.model;
  std::set<std::string> needed;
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
  for (auto i = std::ssize(model.inputs) - 1; i >= 0; --i) {
    if (is_needed(model.inputs[i].name)) continue;
    model.inputs.erase(model.inputs.begin() + i);
    sample.inputs.erase(sample.inputs.begin() + i);
  }
}

}  // namespace exactq::fuzz
