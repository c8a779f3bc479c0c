#include "driver/given_sizes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "driver/given_inputs.hpp"
#include "graph/error.hpp"
#include "graph/ports.hpp"

namespace exactq {
namespace {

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

class SizeGatherer {
 public:
  SizeGatherer(const Model& model, const std::vector<Tensor>& values)
      : model_(model), names_(model) {
    for (const Tensor& value : values)
      shapes_.push_back(value ? std::optional(value.shape()) : std::nullopt);
  }

  void add(const std::string& text) {
    const size_t sign = text.rfind('=');
    if (sign == std::string::npos) return add_shape(split_assignment(model_, text).name, text);
    const std::string name = text.substr(0, sign);
    const std::string value = text.substr(sign + 1);
    const auto input = std::ranges::find(model_.inputs, name, &Port::name);
    const bool is_input = input != model_.inputs.end();
    if (names_.all().contains(name) && !(is_input && takes_shape(*input, parse_shape(value))))
      return add_size(name, value);
    if (is_input) return add_shape(name, value);
    std::vector<std::string> inputs;
    for (const Port& port : model_.inputs)
      inputs.push_back(fmt::format("{} {}", port.name, declared_shape(port)));
    throw BadInput(
        "\"{}\" does not start with the name of an input or of a symbolic size; the inputs of {} "
        "are: {}",
        text, model_.source, fmt::join(inputs, ", "));
  }

  // Two inputs may use one name for different sizes, which runtimes allow.
  GivenSizes take() {
    Sizes sizes = stated_;
    for (size_t i = 0; i < shapes_.size(); ++i) {
      for (size_t axis = 0; shapes_[i] && axis < shapes_[i]->size(); ++axis) {
        const std::optional<std::string> name = size_name(model_.inputs[i], axis);
        if (!name) continue;
        const int64_t size = (*shapes_[i])[axis];
        if (stated_.contains(*name) && stated_.at(*name) != size) {
          throw BadInput("{} is given as {}, but input {} has shape {}, where it is {}", *name,
                         stated_.at(*name), model_.inputs[i].name, to_string(*shapes_[i]), size);
        }
        sizes.emplace(*name, size);
      }
    }
    names_.solve(sizes);
    for (const auto& [name, size] : stated_) {
      Sizes others = sizes;
      others.erase(name);
      if (names_.symbols_in(name)[0] != name && names_.value_of(name, others) != size)
        throw BadInput("{} is given as {}, which conflicts with the other sizes", name, size);
    }
    return {std::move(shapes_), std::move(sizes)};
  }

 private:
  void add_shape(const std::string& name, const std::string& text) {
    const size_t input = input_named(model_, name);
    const Shape shape = parse_shape(text);
    check_input_shape(model_.inputs[input], shape);
    if (shapes_[input] && shapes_[input] != shape) {
      throw BadInput("input {} is given with two shapes, {} and {}", name,
                     to_string(*shapes_[input]), to_string(shape));
    }
    shapes_[input] = shape;
  }

  void add_size(const std::string& name, const std::string& text) {
    const Shape sizes = parse_shape(text);
    if (sizes.size() != 1) throw BadInput("{0} is one size; write it as {0}=224", name);
    const int64_t size = stated_.emplace(name, sizes[0]).first->second;
    if (size != sizes[0]) throw BadInput("{} is given as both {} and {}", name, size, sizes[0]);
  }

  const Model& model_;
  const SizeNames names_;
  std::vector<std::optional<Shape>> shapes_;
  Sizes stated_;
};

}  // namespace

GivenSizes given_sizes(const Model& model, const std::vector<Tensor>& values,
                       const std::vector<std::string>& assignments) {
  SizeGatherer gatherer(model, values);
  for (const std::string& text : assignments) gatherer.add(text);
  return gatherer.take();
}

}  // namespace exactq
