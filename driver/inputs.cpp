#include "driver/inputs.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "driver/cases.hpp"
#include "driver/samples.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

using Symbols = std::map<std::string, int64_t>;

std::string input_names(const Model& model) {
  std::string names;
  for (const Port& port : model.inputs) names += (names.empty() ? "" : ", ") + port.name;
  return names.empty() ? "none" : names;
}

// Splits NAME=VALUE at the longest name of an input, since either side may hold an "=".
std::pair<size_t, std::string> split_assignment(const Model& model, const std::string& text) {
  std::optional<size_t> found;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const std::string& name = model.inputs[i].name;
    if (text.starts_with(name + "=") && (!found || name.size() > model.inputs[*found].name.size()))
      found = i;
  }
  if (found) return {*found, text.substr(model.inputs[*found].name.size() + 1)};
  if (model.inputs.size() == 1 &&
      (text.find('=') == std::string::npos || std::filesystem::exists(text)))
    return {0, text};
  throw BadInput(
      "\"{}\" does not start with the name of an input and \"=\"; the inputs of {} are: {}", text,
      model.source, input_names(model));
}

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

std::string declared_shape(const Port& port) {
  std::string text;
  for (const Dimension& size : *port.shape) {
    const auto* symbol = std::get_if<std::string>(&size);
    text += text.empty() ? "" : ", ";
    text += symbol == nullptr ? std::to_string(std::get<int64_t>(size))
            : symbol->empty() ? "?"
                              : *symbol;
  }
  return "[" + text + "]";
}

void check_shape(const Port& port, const Shape& shape) {
  const auto matches = [](const Dimension& declared, int64_t size) {
    return !std::holds_alternative<int64_t>(declared) || std::get<int64_t>(declared) == size;
  };
  if (port.shape && !std::ranges::equal(*port.shape, shape, matches)) {
    throw BadInput("input {} has shape {}, but the model takes {}", port.name, to_string(shape),
                   declared_shape(port));
  }
}

void check_input(const Port& port, const Tensor& tensor) {
  if (tensor.type() != port.type) {
    throw BadInput("input {} has type {}, but the model takes {}", port.name,
                   name_of(tensor.type()), name_of(port.type));
  }
  check_shape(port, tensor.shape());
}

// NumPy has no 2-bit or 4-bit integers, so those come as bytes.
Tensor load_input(const Port& port, const std::filesystem::path& path) {
  Tensor tensor = load_tensor(path);
  if (is_integer(port.type) && port.type != DataType::Bool && bit_width(port.type) < 8 &&
      is_integer(tensor.type()) && bit_width(tensor.type()) == 8) {
    const std::vector<int64_t> values = tensor.integers();
    if (std::ranges::all_of(values,
                            [&](int64_t x) { return range_of(port.type).contains({x, x}); })) {
      tensor = Tensor::of_integers(port.type, tensor.shape(), values);
    }
  }
  try {
    check_input(port, tensor);
  } catch (const BadInput& error) {
    throw BadInput("{}: {}", path.string(), error.what());
  }
  return tensor;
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

std::vector<Tensor> load_given(const Model& model, const InputOptions& options) {
  std::vector<Tensor> given(model.inputs.size());
  for (const auto& [name, value] : options.values) {
    const auto port = std::ranges::find(model.inputs, name, &Port::name);
    if (port == model.inputs.end())
      throw BadInput("the model has no input {}; its inputs are: {}", name, input_names(model));
    check_input(*port, value);
    given[port - model.inputs.begin()] = value;
  }
  for (const std::string& assignment : options.files) {
    const auto [input, file] = split_assignment(model, assignment);
    if (given[input]) throw BadInput("input {} is given twice", model.inputs[input].name);
    given[input] = load_input(model.inputs[input], file);
  }
  for (size_t i = 0; i < given.size() && !options.directory.empty(); ++i) {
    if (!given[i])
      given[i] = load_input(model.inputs[i], numbered_file(options.directory, "input", i));
  }
  return given;
}

}  // namespace

std::vector<InputFacts> read_inputs(const Model& model, const InputOptions& options) {
  const std::vector<Tensor> given = load_given(model, options);
  std::vector<std::optional<Shape>> shapes(given.size());
  Symbols symbols;
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i]) learn_symbols(model.inputs[i], shapes[i].emplace(given[i].shape()), symbols);
  }
  for (const std::string& assignment : options.shapes) {
    const auto [input, text] = split_assignment(model, assignment);
    const Shape shape = parse_shape(text);
    check_shape(model.inputs[input], shape);
    if (!shapes[input]) learn_symbols(model.inputs[input], shapes[input].emplace(shape), symbols);
  }
  std::vector<InputFacts> facts;
  for (size_t i = 0; i < given.size(); ++i) {
    facts.push_back({shapes[i] ? *shapes[i] : default_shape(model.inputs[i], symbols), given[i]});
  }
  return facts;
}

Model with_shapes(Model model, const std::vector<std::string>& shapes) {
  Symbols symbols;
  for (const std::string& assignment : shapes) {
    const auto [input, text] = split_assignment(model, assignment);
    const Shape shape = parse_shape(text);
    check_shape(model.inputs[input], shape);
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
  return model;
}

void check_inputs(const Model& model, const std::vector<Tensor>& inputs) {
  if (inputs.size() != model.inputs.size()) {
    throw BadInput("{} inputs were given, but the model takes {}: {}", inputs.size(),
                   model.inputs.size(), input_names(model));
  }
  for (size_t i = 0; i < inputs.size(); ++i) check_input(model.inputs[i], inputs[i]);
}

void with_valid_inputs(const Graph& graph, const std::vector<InputFacts>& given, uint64_t seed,
                       const std::function<void(const std::vector<Tensor>&)>& use) {
  constexpr int kAttempts = 40;
  const bool all_given =
      std::ranges::all_of(given, [](const InputFacts& input) { return bool{input.value}; });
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
