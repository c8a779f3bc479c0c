#include "driver/pairs/ports.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "driver/inputs.hpp"
#include "driver/size_names.hpp"
#include "graph/error.hpp"

namespace exactq {
namespace {

// A symbolic size of the original, and what the lowered model declares in its place.
struct Counterpart {
  std::string name;
  size_t input;
  size_t axis;
  Dimension lowered;
};

std::vector<Counterpart> counterparts_of(const Model& original, const Model& lowered) {
  std::vector<Counterpart> counterparts;
  const std::vector<size_t> order = input_order_of(original, lowered);
  for (size_t i = 0; i < order.size(); ++i) {
    const Port& own = original.inputs[order[i]];
    const Port& other = lowered.inputs[i];
    if (!own.shape || !other.shape || own.shape->size() != other.shape->size()) continue;
    for (size_t axis = 0; axis < own.shape->size(); ++axis) {
      if (const std::optional<std::string> name = size_name(own, axis))
        counterparts.push_back({*name, order[i], axis, (*other.shape)[axis]});
    }
  }
  return counterparts;
}

void use_names_of_original(const Model& original, const std::vector<Counterpart>& counterparts,
                           std::vector<std::string>& assignments) {
  const SizeNames names(original);
  for (std::string& text : assignments) {
    const std::string name = text.substr(0, text.rfind('='));
    const auto like = std::ranges::find(counterparts, Dimension(name), &Counterpart::lowered);
    if (like != counterparts.end() && !name.empty() && !names.all().contains(name) &&
        std::ranges::count(original.inputs, name, &Port::name) == 0)
      text.replace(0, name.size(), like->name);
  }
}

// With these sizes too, unless they conflict with the user's.
std::vector<InputFacts> read_preferring(const Model& model, InputOptions& options,
                                        const Sizes& sizes, SizeChoice choice) {
  InputOptions more = options;
  for (const auto& [name, size] : sizes) more.shapes.push_back(fmt::format("{}={}", name, size));
  try {
    std::vector<InputFacts> inputs = read_inputs(model, more, choice);
    options = std::move(more);
    return inputs;
  } catch (const BadInput&) {
    return read_inputs(model, options, choice);
  }
}

}  // namespace

std::vector<size_t> places_of(const std::vector<Port>& ports, const std::vector<Port>& others,
                              std::string_view what) {
  std::vector<size_t> places;
  places.reserve(ports.size());
  for (const Port& port : ports)
    places.push_back(std::ranges::find(others, port.name, &Port::name) - others.begin());
  std::vector<size_t> unclaimed;
  for (size_t place = others.size(); place-- > 0;) {
    if (std::ranges::count(ports, others[place].name, &Port::name) == 0) unclaimed.push_back(place);
  }
  const auto unnamed = std::ranges::count(places, others.size());
  if (unnamed != 0 && unnamed != std::ssize(unclaimed))
    throw BadInput("the two models do not have the same {}s", what);
  for (size_t& place : places) {
    if (place != others.size()) continue;
    place = unclaimed.back();
    unclaimed.pop_back();
  }
  return places;
}

std::string note_on_order(const std::vector<Port>& ports, const std::vector<Port>& others,
                          std::string_view what) {
  const std::vector<Port> likes = picked(others, places_of(ports, others, what));
  std::vector<std::string> pairs;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].name != likes[i].name)
      pairs.push_back(fmt::format("{} with {}", ports[i].name, likes[i].name));
  }
  if (pairs.size() < 2) return "";
  return fmt::format("These {}s are paired by their order: {}.", what, fmt::join(pairs, ", "));
}

std::vector<size_t> input_order_of(const Model& original, const Model& lowered) {
  if (original.inputs.size() != lowered.inputs.size())
    throw BadInput("the two models do not have the same inputs");
  return places_of(lowered.inputs, original.inputs, "input");
}

std::vector<InputFacts> read_shared_inputs(const Model& original, const Model& lowered,
                                           InputOptions options, SizeChoice choice) {
  const std::vector<Counterpart> counterparts = counterparts_of(original, lowered);
  use_names_of_original(original, counterparts, options.shapes);
  Sizes fixed;
  for (const Counterpart& each : counterparts) {
    if (const auto* size = std::get_if<int64_t>(&each.lowered)) fixed.emplace(each.name, *size);
  }
  std::vector<InputFacts> inputs = read_preferring(original, options, fixed, choice);

  // Sizes that the lowered model gives one name are equal.
  Sizes by_lowered_name;
  Sizes tied;
  bool are_equal = true;
  for (const Counterpart& each : counterparts) {
    const auto* symbol = std::get_if<std::string>(&each.lowered);
    if (symbol == nullptr || symbol->empty()) continue;
    const int64_t size = inputs[each.input].shape[each.axis];
    const int64_t first = by_lowered_name.emplace(*symbol, size).first->second;
    tied.emplace(each.name, first);
    are_equal = are_equal && size == first;
  }
  return are_equal ? inputs : read_preferring(original, options, tied, choice);
}

}  // namespace exactq
