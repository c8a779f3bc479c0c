#include "driver/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "graph/error.hpp"
#include "oracle/oracle.hpp"

namespace exactq {
namespace {

// In the order of the model's inputs; one that is not given is empty.
std::vector<Tensor> given_in_order(const Model& model, const InputOptions& options) {
  std::vector<Tensor> given(model.inputs.size());
  for (const auto& [name, value] : load_given(model, options)) {
    const auto initializer = model.initializers.find(name);
    if (initializer == model.initializers.end()) {
      given[input_named(model, name)] = value;
    } else if (initializer->second != value) {
      throw BadInput("{} is an initializer, and cannot be given another value here", name);
    }
  }
  return given;
}

void declare_sizes(Model& model, const GivenSizes& given) {
  const SizeNames names(model);
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    Port& port = model.inputs[i];
    if (given.shapes[i]) port.shape.emplace(given.shapes[i]->begin(), given.shapes[i]->end());
    for (size_t axis = 0; port.shape && axis < port.shape->size(); ++axis) {
      const std::optional<std::string> name = size_name(port, axis);
      if (const auto size = name ? names.value_of(*name, given.sizes) : std::nullopt)
        (*port.shape)[axis] = *size;
    }
  }
}

}  // namespace

Sizes sizes_in(const Model& model, const Graph& graph) {
  Sizes sizes;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    const Shape& shape = graph.values[graph.inputs[i]].shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const std::optional<std::string> name = size_name(port, axis);
      // A name that stands for two sizes can only give the first.
      if (name && sizes.emplace(*name, shape[axis]).first->second != shape[axis])
        sizes[fmt::format("{}[{}]", port.name, axis)] = shape[axis];
    }
  }
  return sizes;
}

void check_given_scales(const Graph& graph, const std::vector<InputFacts>& given) {
  for (const Node& node : graph.nodes) {
    if (!is_any_of<op::Quantize, op::Dequantize>(node.op)) continue;
    ValueId scale = node.inputs[1];
    while (graph.values[scale].producer != kNone &&
           std::holds_alternative<op::Reshape>(graph.producer(scale).op)) {
      scale = graph.producer(scale).inputs[0];
    }
    const auto input = std::ranges::find(graph.inputs, scale);
    if (input == graph.inputs.end()) continue;
    for (const double value : given[input - graph.inputs.begin()].value.reals()) {
      if (value != 0 && std::isfinite(value)) continue;
      throw NoMeaning("{}: a scale is {}, in input {}", node.label, value,
                      graph.values[scale].name);
    }
  }
}

std::vector<InputFacts> read_inputs(const Model& model, const InputOptions& options,
                                    SizeChoice choice) {
  const std::vector<Tensor> values = given_in_order(model, options);
  return with_chosen_sizes(model, values, given_sizes(model, values, options.shapes), choice,
                           oracle::evaluate);
}

Model specialized(Model model, InputOptions options) {
  feed_initializers(model, options);
  declare_sizes(model, given_sizes(model, given_in_order(model, options), options.shapes));
  options.shapes.clear();
  if (options.values.empty()) return model;

  const std::vector<InputFacts> facts = read_inputs(model, options);
  const Resolved resolved = resolve(model, facts, oracle::evaluate);
  check_given_scales(resolved.graph, facts);
  for (const int input : resolved.pinned_inputs)
    model.initializers[model.inputs[input].name] = facts[input].value;
  std::erase_if(model.inputs,
                [&](const Port& port) { return model.initializers.contains(port.name); });
  return model;
}

std::vector<Tensor> sampled_inputs(const Graph& graph, const std::vector<InputFacts>& given,
                                   Sampler& sampler, Spread spread) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < given.size(); ++i)
    inputs.push_back(given[i].value ? given[i].value : sampler.sample(graph.inputs[i], spread));
  return inputs;
}

void with_valid_inputs(const Graph& graph, const std::vector<InputFacts>& given, uint64_t seed,
                       const std::function<void(const std::vector<Tensor>&)>& use) {
  constexpr int kAttempts = 40;
  const bool all_given =
      std::ranges::all_of(given, [](const InputFacts& input) { return bool{input.value}; });
  check_given_scales(graph, given);
  Sampler sampler(graph, seed);
  for (int attempt = 0;; ++attempt) {
    const Spread spread = attempt == 0   ? Spread::Typical
                          : attempt == 1 ? Spread::Positive
                                         : Spread::Uniform;
    try {
      return use(sampled_inputs(graph, given, sampler, spread));
    } catch (const NoMeaning& error) {
      if (all_given) throw;
      if (attempt == kAttempts) {
        throw Undecided("no made-up input has a meaning in this model ({}); give one with --input",
                        error.what());
      }
    }
  }
}

}  // namespace exactq
