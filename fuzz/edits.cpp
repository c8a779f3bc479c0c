#include "fuzz/edits.hpp"

#include <algorithm>
#include <set>

#include "graph/builder.hpp"
#include "graph/prune.hpp"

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
  drop_unused(model);
  std::set<std::string> needed;
  for (const Port& output : model.outputs) needed.insert(output.name);
  for (const ModelNode& node : model.nodes) needed.insert(node.inputs.begin(), node.inputs.end());
  for (auto i = std::ssize(model.inputs) - 1; i >= 0; --i) {
    if (needed.contains(model.inputs[i].name)) continue;
    model.inputs.erase(model.inputs.begin() + i);
    sample.inputs.erase(sample.inputs.begin() + i);
  }
}

}  // namespace exactq::fuzz
