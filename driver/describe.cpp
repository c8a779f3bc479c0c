#include "driver/describe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "graph/ulp.hpp"

namespace exactq {
namespace {

std::string element_text(const Tensor& tensor, int64_t index) {
  if (is_float(tensor.type())) return fmt::format("{0:.9g} ({0:a})", tensor.real_at(index));
  if (tensor.type() == DataType::UInt64) return std::to_string(tensor.elements<uint64_t>()[index]);
  return std::to_string(tensor.integer_at(index));
}

bool is_tolerated(const Tensor& expected, const Tensor& actual, int64_t index,
                  const Tolerance& tolerance) {
  if (std::abs(ulp_distance(expected, actual, index)) <= tolerance.max_ulp) return true;
  const double right = expected.real_at(index);
  return is_float(expected.type()) && std::isfinite(right) &&
         std::fabs(actual.real_at(index) - right) <=
             tolerance.absolute + tolerance.relative * std::fabs(right);
}

}  // namespace

std::string method_of(const plan::Plan& plan) {
  const auto any_step = [&](auto test) { return std::ranges::any_of(plan.steps, test); };
  if (any_step([](const plan::Step& step) { return step.domain == plan::Domain::Enclosure; }))
    return "enclosure";
  if (any_step(
          [](const plan::Step& step) { return std::holds_alternative<plan::Table>(step.action); }))
    return "table";
  return plan.steps.back().domain == plan::Domain::Stored ? "ieee" : "integer";
}

std::string name_of(const Graph& graph, ValueId value) {
  const Value& facts = graph.values[value];
  return facts.name.empty() && facts.producer != kNone ? graph.producer(value).label : facts.name;
}

void drop_conversions(std::vector<std::string>& operators) {
  const auto is_q_or_dq = [](const std::string& type) {
    return type == "QuantizeLinear" || type == "DequantizeLinear";
  };
  if (!std::ranges::all_of(operators, is_q_or_dq)) std::erase_if(operators, is_q_or_dq);
}

RegionResult describe_region(const Model& model, const Graph& graph, const Region& region,
                             const Lowered& lowered) {
  RegionResult result{.output = name_of(graph, region.output),
                      .lowered = lowered.plan != nullptr,
                      .reason = lowered.refusal};
  std::set<int> origins;
  for (const NodeId node : region.nodes) origins.insert(graph.nodes[node].origin);
  origins.erase(kNone);
  for (const int origin : origins) {
    const ModelNode& node = model.nodes[origin];
    result.nodes.push_back(node.name.empty() ? node.outputs.front() : node.name);
    if (std::ranges::count(result.operators, node.op_type) == 0) {
      result.operators.push_back(node.op_type);
    }
  }

  drop_conversions(result.operators);
  if (!lowered.plan) return result;

  result.method = method_of(*lowered.plan);
  result.has_run_time_parameters = !lowered.plan->parameters.empty();
  for (const plan::Step& step : lowered.plan->steps) {
    if (const auto* table = std::get_if<plan::Table>(&step.action))
      result.table_entries += table->entries.size();
  }
  return result;
}

std::optional<std::string> describe_difference(const Tensor& expected, const Tensor& actual,
                                               const Tolerance& tolerance) {
  if (expected.type() != actual.type() || expected.shape() != actual.shape()) {
    return fmt::format("it is {}{} where {}{} is expected", name_of(actual.type()),
                       to_string(actual.shape()), name_of(expected.type()),
                       to_string(expected.shape()));
  }
  const Difference difference = difference_between(expected, actual);
  if (difference.count == 0) return std::nullopt;
  int64_t first = 0;
  while (first < expected.size() && is_tolerated(expected, actual, first, tolerance)) ++first;
  if (first == expected.size()) return std::nullopt;
  return fmt::format(
      "{} of {} elements differ, by up to {} ULP and by {:+.3g} on average; {} is {} where {} is "
      "expected",
      difference.count, expected.size(), difference.max_ulp, difference.mean_signed_ulp,
      to_string(coordinates_of(first, expected.shape())), element_text(actual, first),
      element_text(expected, first));
}

}  // namespace exactq
