#include "driver/given_inputs.hpp"

#include <algorithm>
#include <optional>

#include "driver/cases.hpp"
#include "graph/context.hpp"
#include "graph/files.hpp"
#include "graph/ports.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

std::string input_names(const Model& model) {
  std::string names;
  for (const Port& port : model.inputs) names += (names.empty() ? "" : ", ") + port.name;
  return names.empty() ? "none" : names;
}

bool can_be_given(const Model& model, const std::string& name) {
  return !name.empty() && (model.initializers.contains(name) ||
                           std::ranges::count(model.inputs, name, &Port::name) != 0);
}

Port port_named(const Model& model, const std::string& name) {
  const auto initializer = model.initializers.find(name);
  if (initializer == model.initializers.end()) return model.inputs[input_named(model, name)];
  return fixed_port(name, initializer->second.type(), initializer->second.shape());
}

// The longest name that `text` starts with, before a "=". Either side may hold more of those.
std::optional<Assignment> named_assignment(const Model& model, const std::string& text) {
  for (size_t end = text.size(); end-- > 0;) {
    if (text[end] == '=' && can_be_given(model, text.substr(0, end)))
      return Assignment{text.substr(0, end), text.substr(end + 1)};
  }
  return std::nullopt;
}

// NumPy has no 2-bit or 4-bit integers, so those come as bytes.
Tensor narrowed_if_bytes(const Tensor& tensor, DataType type) {
  if (!is_integer(type) || type == DataType::Bool || bit_width(type) >= 8 ||
      !is_integer(tensor.type()) || bit_width(tensor.type()) != 8) {
    return tensor;
  }
  const std::vector<int64_t> values = tensor.integers();
  const auto fits = [&](int64_t x) { return range_of(type).contains({x, x}); };
  return std::ranges::all_of(values, fits) ? Tensor::of_integers(type, tensor.shape(), values)
                                           : tensor;
}

class Gatherer {
 public:
  explicit Gatherer(const Model& model) : model_(model) {}

  void add(const std::string& name, const Tensor& value, const fs::path& file) {
    with_context(file.string(), [&] {
      const Port port = port_named(model_, name);
      const Tensor tensor = narrowed_if_bytes(value, port.type);
      check_input(port, tensor);
      if (!given_.emplace(name, tensor).second) throw BadInput("input {} is given twice", name);
    });
  }

  void add_argument(const std::string& argument) {
    if (const std::optional<Assignment> named = named_assignment(model_, argument))
      return add_one_of(named->name, named->value);
    // With no name, this is an archive of inputs or the model's only one.
    if (fs::path(argument).extension() == ".npz" && fs::exists(argument))
      return add_archive(argument);
    const auto [name, file] = split_assignment(model_, argument);
    add_one_of(name, file);
  }

  void check_nothing_was_mistyped() const {
    if (!stray_) return;
    for (const Port& port : model_.inputs) {
      if (given_.contains(port.name)) continue;
      throw BadInput("{}: has an array '{}', but none for input {}; the model's inputs are: {}",
                     stray_->value, stray_->name, port.name, input_names(model_));
    }
  }

  GivenValues take() { return std::move(given_); }

 private:
  void add_one_of(const std::string& name, const fs::path& file) {
    const GivenValues tensors =
        load_tensors(file, [&](const std::string& key) { return key == name; });
    const auto found = tensors.size() == 1 ? tensors.begin() : tensors.find(name);
    if (found == tensors.end())
      throw BadInput("{}: none of its {} arrays is named {}", file.string(), tensors.size(), name);
    add(name, found->second, file);
  }

  // The input that NumPy's name for an unnamed array stands for, or "".
  std::string input_in_place_of(const std::string& key) const {
    for (size_t i = 0; i < model_.inputs.size(); ++i) {
      if (key == fmt::format("arr_{}", i)) return model_.inputs[i].name;
    }
    return "";
  }

  void add_archive(const fs::path& file) {
    const GivenValues arrays = load_tensors(file, [&](const std::string& key) {
      return can_be_given(model_, key) || !input_in_place_of(key).empty();
    });
    for (const auto& [key, tensor] : arrays) {
      const bool is_only = arrays.size() == 1 && model_.inputs.size() == 1;
      const std::string name = can_be_given(model_, key) ? key
                               : is_only                 ? model_.inputs[0].name
                                                         : input_in_place_of(key);
      if (name.empty()) {
        stray_ = {key, file.string()};
      } else {
        add(name, tensor, file);
      }
    }
  }

  const Model& model_;
  GivenValues given_;
  // An array that is no input, and its file. That is fine, as with labels, if no input is missing.
  std::optional<Assignment> stray_;
};

}  // namespace

GivenValues load_given(const Model& model, const InputOptions& options) {
  Gatherer gatherer(model);
  for (const auto& [name, value] : options.values) gatherer.add(name, value, {});
  for (const std::string& argument : options.files) gatherer.add_argument(argument);
  if (options.directory.empty()) gatherer.check_nothing_was_mistyped();
  GivenValues given = gatherer.take();
  if (options.directory.empty()) return given;
  given.merge(load_input_folder(model, options.directory));
  require_all_inputs(model, given, options.directory);
  return given;
}

GivenValues load_input_folder(const Model& model, const fs::path& folder) {
  if (!fs::is_directory(folder)) throw BadInput("{} is not a folder", folder.string());
  Gatherer gatherer(model);
  size_t place = 0;
  for (size_t number = 0;; ++number) {
    const std::optional<fs::path> file = find_numbered_file(folder, "input", number);
    if (!file && place >= model.inputs.size()) return gatherer.take();
    if (!file) {
      ++place;
      continue;
    }
    const auto [name, tensor] = *load_tensors(*file).begin();
    const bool goes_by_name = can_be_given(model, name);
    if (!goes_by_name && place >= model.inputs.size())
      throw BadInput("{}: the model has only {} inputs", file->string(), model.inputs.size());
    gatherer.add(goes_by_name ? name : model.inputs[place].name, tensor, *file);
    if (!goes_by_name || !model.initializers.contains(name)) ++place;
  }
}

void require_all_inputs(const Model& model, const GivenValues& given, const fs::path& folder) {
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    if (!given.contains(model.inputs[i].name))
      throw BadInput("{} has no input_{}.pb, for input {}", folder.string(), i,
                     model.inputs[i].name);
  }
}

void feed_initializers(Model& model, InputOptions& options) {
  options = {.shapes = options.shapes, .seed = options.seed, .values = load_given(model, options)};
  std::erase_if(options.values, [&](const auto& given) {
    const auto initializer = model.initializers.find(given.first);
    if (initializer != model.initializers.end()) initializer->second = given.second;
    return initializer != model.initializers.end();
  });
}

void check_input_shape(const Port& port, const Shape& shape) {
  if (takes_shape(port, shape)) return;
  throw BadInput("input {} has shape {}, but the model takes {}", port.name, to_string(shape),
                 declared_shape(port));
}

void check_input(const Port& port, const Tensor& tensor) {
  if (tensor.type() != port.type) {
    throw BadInput("input {} has type {}, but the model takes {}", port.name,
                   name_of(tensor.type()), name_of(port.type));
  }
  check_input_shape(port, tensor.shape());
}

void check_inputs(const Model& model, const std::vector<Tensor>& inputs) {
  if (inputs.size() != model.inputs.size()) {
    throw BadInput("{} inputs were given, but the model takes {}: {}", inputs.size(),
                   model.inputs.size(), input_names(model));
  }
  for (size_t i = 0; i < inputs.size(); ++i) check_input(model.inputs[i], inputs[i]);
}

Assignment split_assignment(const Model& model, const std::string& text) {
  if (std::optional<Assignment> named = named_assignment(model, text)) return std::move(*named);
  if (model.inputs.size() == 1 && (text.find('=') == std::string::npos || fs::exists(text)))
    return {model.inputs[0].name, text};
  throw BadInput(
      "\"{}\" does not start with the name of an input and \"=\"; the inputs of {} are: {}", text,
      model.source, input_names(model));
}

size_t input_named(const Model& model, const std::string& name) {
  const auto port = std::ranges::find(model.inputs, name, &Port::name);
  if (port == model.inputs.end())
    throw BadInput("the model has no input {}; its inputs are: {}", name, input_names(model));
  return port - model.inputs.begin();
}

}  // namespace exactq
