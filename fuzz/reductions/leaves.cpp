#include <algorithm>

#include "fuzz/reductions/reductions.hpp"

namespace exactq::fuzz {
namespace {

size_t input_index(const Sample& sample, const std::string& name) {
  return std::ranges::find(sample.model.inputs, name, &Port::name) - sample.model.inputs.begin();
}

}  // namespace

std::vector<std::string> leaves_of(const Sample& sample) {
  std::vector<std::string> names;
  for (const Port& input : sample.model.inputs) names.push_back(input.name);
  for (const auto& [name, value] : sample.model.initializers) names.push_back(name);
  return names;
}

Tensor leaf(const Sample& sample, const std::string& name) {
  if (const size_t i = input_index(sample, name); i < sample.inputs.size()) return sample.inputs[i];
  const auto found = sample.model.initializers.find(name);
  return found != sample.model.initializers.end() ? found->second : Tensor();
}

void set_leaf(Sample& sample, const std::string& name, const Tensor& value) {
  if (const size_t i = input_index(sample, name); i < sample.inputs.size()) {
    sample.inputs[i] = value;
    sample.model.inputs[i].shape.emplace(value.shape().begin(), value.shape().end());
  } else {
    sample.model.initializers[name] = value;
  }
}

}  // namespace exactq::fuzz
