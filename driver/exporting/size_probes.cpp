#include "driver/exporting/size_probes.hpp"

#include <algorithm>
#include <map>

#include "driver/inputs.hpp"
#include "graph/error.hpp"
#include "oracle/oracle.hpp"

namespace exactq {
namespace {

// No size is 1, at which a Transpose is a mere Reshape and any axis broadcasts.
struct Choice {
  int64_t first;
  int64_t spacing;  // Between symbols; 0 for a model that has several names for one size.
  int64_t unit;     // Of all axes but the batch's: images are often halved five times.
};

Graph resolved_at(const Model& model, Choice choice) {
  std::vector<InputFacts> inputs = read_inputs(model, {});
  std::map<std::string, int64_t> sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (size_t axis = 0; axis < inputs[i].shape.size(); ++axis) {
      const auto* symbol = std::get_if<std::string>(&(*model.inputs[i].shape)[axis]);
      if (symbol == nullptr) continue;
      const int64_t size =
          (choice.first + choice.spacing * std::ssize(sizes)) * (axis == 0 ? 1 : choice.unit);
      const std::string key = symbol->empty() ? fmt::format("?{},{}", i, axis) : *symbol;
      inputs[i].shape[axis] = sizes.emplace(key, size).first->second;
    }
  }
  return resolve(model, inputs, oracle::evaluate).graph;
}

}  // namespace

SizeProbes probe_sizes(const Model& model) {
  const bool is_fixed = std::ranges::none_of(model.inputs, has_symbolic_size);
  constexpr Choice kChoices[] = {{2, 1, 1}, {2, 0, 1}, {8, 2, 1}, {4, 1, 32}, {4, 0, 32}};
  SizeProbes probes;
  for (size_t i = 0; i < std::size(kChoices) && !is_fixed; ++i) {
    const auto [first, spacing, unit] = kChoices[i];
    try {
      const Graph small = resolved_at(model, kChoices[i]);
      const Graph large = resolved_at(model, {first + first / 2, spacing, unit});
      if (!exporter::same_structure(small, large)) continue;
      probes.sources.emplace_back(model, small, large);
      probes.sources.emplace_back(model, large, small);
      return probes;
    } catch (const BadInput&) {
      continue;  // The model does not take these sizes. If it takes none, that shows below.
    }
  }
  const Graph graph = resolve(model, read_inputs(model, {}), oracle::evaluate).graph;
  probes.sources.emplace_back(model, graph, graph);
  probes.covers_all_sizes = is_fixed;
  return probes;
}

}  // namespace exactq
