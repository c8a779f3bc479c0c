#include "fuzz/verdicts/truth.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "driver/describe.hpp"
#include "graph/error.hpp"
#include "graph/region.hpp"
#include "graph/ulp.hpp"

namespace exactq::fuzz::verdicts {
namespace {

// By ValueId. A bound assumes equal inputs, so nothing is known after a region that is not exact.
std::vector<std::optional<int64_t>> limits_in(const Graph& graph, const Bounds& bounds) {
  std::vector<std::optional<int64_t>> limits(graph.values.size(), 0);
  for (const auto& [name, id] : graph.aliases) {
    if (bounds.contains(name)) limits[id] = bounds.at(name);
  }
  for (const Region& region : regions_of(graph)) {
    std::optional<int64_t>& limit = limits[region.output];
    auto stated = bounds.find(name_of(graph, region.output));
    if (stated == bounds.end()) stated = bounds.find(graph.values[region.output].name);
    if (stated != bounds.end()) limit = stated->second;
    if (limit && is_flag(graph, region.output)) limit = 0;
    if (std::ranges::any_of(region.inputs, [&](ValueId id) { return limits[id] != 0; }))
      limit.reset();
  }
  // An output that is an input itself has its bound under that name. Regions read the true input.
  for (const ValueId id : graph.inputs) {
    const auto stated = bounds.find(graph.values[id].name);
    if (stated != bounds.end() && !is_flag(graph, id)) limits[id] = stated->second;
  }
  return limits;
}

size_t place_of(const std::vector<Port>& ports, const std::string& name) {
  return std::ranges::find(ports, name, &Port::name) - ports.begin();
}

std::string excess_at(Subject& subject, const Model& other, const Bounds& bounds,
                      const Executions& executions, const Scope& scope) {
  const Model& model = subject.model();
  const Graph& own = executions.graph;
  const std::vector<std::optional<int64_t>> limits = limits_in(own, bounds);
  const bool is_exact = std::ranges::all_of(limits, [](auto limit) { return limit == 0; });
  std::optional<Graph> graph;
  for (const Tensors& run : executions.runs) {
    if (!is_covered(subject, scope, executions, run)) continue;
    std::vector<Tensor> inputs;
    for (const Port& port : other.inputs)
      inputs.push_back(run[own.inputs.at(place_of(model.inputs, port.name))]);
    Tensors values;
    try {
      if (!graph) graph = graph_for(other, inputs);
      values = run_plainly(*graph, inputs);
    } catch (const NoMeaning& error) {
      // A step of error can take the meaning from a later region, as from a division.
      const bool is_flat = std::ranges::all_of(limits, [](auto limit) { return bool{limit}; });
      if (is_exact || is_flat) return error.what();
      continue;
    } catch (const BadInput& error) {
      return error.what();
    } catch (const Undecided&) {
      continue;
    }
    for (size_t i = 0; i < own.outputs.size(); ++i) {
      const std::string& name = model.outputs[i].name;
      const Tensor& expected = run[own.outputs[i]];
      const Tensor& actual = values[graph->outputs.at(place_of(other.outputs, name))];
      if (expected.shape() != actual.shape() || expected.type() != actual.type())
        return fmt::format("{} has another type or shape", name);
      const std::optional<int64_t> limit = limits[own.outputs[i]];
      const Difference difference = difference_between(expected, actual);
      if (!limit || difference.max_ulp <= *limit) continue;
      return fmt::format("element {} of {} is {} for {} in run {}, past the bound of {} ULP",
                         difference.worst, name, actual.real_at(difference.worst),
                         expected.real_at(difference.worst), &run - executions.runs.data(), *limit);
    }
  }
  return "";
}

}  // namespace

bool is_flag(const Graph& graph, ValueId id) {
  if (graph.values[id].type == DataType::Bool) return true;
  if (graph.values[id].producer == kNone) return false;
  const Node& node = graph.producer(id);
  if (const auto* top = std::get_if<op::TopK>(&node.op)) return top->kind == op::TopK::Indices;
  if (const auto* pool = std::get_if<op::Pool>(&node.op))
    return pool->kind == op::Pool::MaxIndex || pool->kind == op::Pool::MaxIndexColumnMajor;
  return is_any_of<op::Cast, op::Reshape, op::Move>(node.op) && is_flag(graph, node.inputs[0]);
}

bool is_covered(Subject& subject, const Scope& scope, const Executions& executions,
                const Tensors& run) {
  const Executions& own = subject.own();
  if (&run == own.runs.data()) return true;
  return std::ranges::all_of(scope.run_time_values, [&](const std::string& name) {
    const size_t input = place_of(subject.model().inputs, name);
    return input < own.graph.inputs.size() &&
           run[executions.graph.inputs[input]] == subject.sample().inputs[input];
  });
}

std::string excess_of(Subject& subject, const Model& other, const Bounds& bounds,
                      const std::vector<const Executions*>& places, const Scope& scope) {
  for (const Executions* executions : places) {
    std::string excess = excess_at(subject, other, bounds, *executions, scope);
    if (excess.empty()) continue;
    for (const auto& [symbol, size] : executions->sizes)
      excess += fmt::format(", {}={}", symbol, size);
    return excess;
  }
  return "";
}

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "exactq-verdicts-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = pattern;
}

}  // namespace exactq::fuzz::verdicts
