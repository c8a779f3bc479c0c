#include "driver/inputs.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "driver/samples.hpp"
#include "graph/error.hpp"
#include "oracle/oracle.hpp"

namespace exactq {
namespace {

using Symbols = std::map<std::string, int64_t>;

Shape parse_shape(const std::string& text) {
  Shape shape;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const auto [stop, error] = std::from_chars(next, end, shape.emplace_back());
    if (error != std::errc() || shape.back() < 0 || (stop != end && *stop != ',' && *stop != 'x')) {
      throw BadInput("\"{}\" is no shape; write it as 1,3,224,224", text);
    }
    next = stop == end ? end : stop + 1;
    while (next != end && *next == ' ') ++next;
  }
  return shape;
}

// The index of an input, and its shape, from NAME=1,3,224,224.
std::pair<size_t, Shape> assigned_shape(const Model& model, const std::string& text) {
  const auto [name, sizes] = split_assignment(model, text);
  const size_t input = input_named(model, name);
  Shape shape = parse_shape(sizes);
  check_input_shape(model.inputs[input], shape);
  return {input, std::move(shape)};
}

void learn_symbols(const Port& port, const Shape& shape, Symbols& symbols) {
  for (size_t axis = 0; port.shape && axis < shape.size(); ++axis) {
    const auto* symbol = std::get_if<std::string>(&(*port.shape)[axis]);
    if (symbol != nullptr && !symbol->empty()) symbols.emplace(*symbol, shape[axis]);
  }
}

Shape default_shape(const Port& port, const Symbols& symbols) {
  if (!port.shape)
    throw BadInput("input {0} has no declared shape; give --input {0}=FILE or --shape {0}=SIZES",
                   port.name);
  Shape shape;
  for (const Dimension& size : *port.shape) {
    const auto* symbol = std::get_if<std::string>(&size);
    shape.push_back(symbol == nullptr           ? std::get<int64_t>(size)
                    : symbols.contains(*symbol) ? symbols.at(*symbol)
                                                : 1);
  }
  return shape;
}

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

// The symbolic sizes that these shapes settle are settled in the other inputs too.
void declare_shapes(Model& model, const std::map<size_t, Shape>& shapes) {
  Symbols symbols;
  for (const auto& [input, shape] : shapes) {
    learn_symbols(model.inputs[input], shape, symbols);
    model.inputs[input].shape.emplace(shape.begin(), shape.end());
  }
  for (Port& port : model.inputs) {
    if (!port.shape) continue;
    for (Dimension& size : *port.shape) {
      const auto* symbol = std::get_if<std::string>(&size);
      if (symbol != nullptr && symbols.contains(*symbol)) size = symbols.at(*symbol);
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
      const Dimension size = port.shape ? (*port.shape)[axis] : Dimension("");
      if (const auto* symbol = std::get_if<std::string>(&size))
        sizes[symbol->empty() ? fmt::format("{}[{}]", port.name, axis) : *symbol] = shape[axis];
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

std::vector<InputFacts> read_inputs(const Model& model, const InputOptions& options) {
  const std::vector<Tensor> given = given_in_order(model, options);
  std::vector<std::optional<Shape>> shapes(given.size());
  Symbols symbols;
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i]) learn_symbols(model.inputs[i], shapes[i].emplace(given[i].shape()), symbols);
  }
  for (const std::string& assignment : options.shapes) {
    const auto [input, shape] = assigned_shape(model, assignment);
    if (!shapes[input]) learn_symbols(model.inputs[input], shapes[input].emplace(shape), symbols);
  }
  std::vector<InputFacts> facts;
  for (size_t i = 0; i < given.size(); ++i) {
    facts.push_back({shapes[i] ? *shapes[i] : default_shape(model.inputs[i], symbols), given[i]});
  }
  return facts;
}

Model specialized(Model model, InputOptions options) {
  feed_initializers(model, options);
  std::map<size_t, Shape> shapes;
  for (const auto& [name, value] : options.values) shapes[input_named(model, name)] = value.shape();
  for (const std::string& text : options.shapes) shapes.insert(assigned_shape(model, text));
  declare_shapes(model, shapes);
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
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < given.size(); ++i) {
      inputs.push_back(given[i].value ? given[i].value : sampler.sample(graph.inputs[i], spread));
    }
    try {
      return use(inputs);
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
