#include "oracle/float_error/discrete.hpp"

#include <algorithm>
#include <span>

namespace exactq::oracle {
namespace {

bool finds_indices(const Operator& op) {
  if (const auto* top = std::get_if<op::TopK>(&op)) return top->kind == op::TopK::Indices;
  const auto* pool = std::get_if<op::Pool>(&op);
  return pool != nullptr &&
         (pool->kind == op::Pool::MaxIndex || pool->kind == op::Pool::MaxIndexColumnMajor);
}

// Whether the node's result is as exact as its operands.
bool never_rounds(const Node& node, const Value& output) {
  if (output.real) return false;
  if (is_any_of<op::Reshape, op::Move, op::Concat, op::Gather, op::Where, op::Cast, op::Clip,
                op::TopK>(node.op)) {
    return true;
  }
  const auto* reduce = std::get_if<op::Reduce>(&node.op);
  const bool is_mean = reduce != nullptr && reduce->kind == op::Reduce::Mean;
  return is_integer(output.type) && !is_mean && !is_any_of<op::Quantize, op::Resample>(node.op);
}

}  // namespace

std::vector<bool> discrete_values(const Graph& graph) {
  std::vector<bool> discrete(graph.values.size());
  for (const ValueId id : graph.inputs) {
    const DataType type = graph.values[id].type;
    discrete[id] = type == DataType::Bool || (is_integer(type) && bit_width(type) > 16);
  }
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<op::Gather>(node.op)) discrete[node.inputs[1]] = true;
  }
  const auto is_discrete = [&](ValueId id) -> bool { return discrete[id]; };
  const auto is_constant = [&](ValueId id) { return bool{graph.values[id].constant}; };
  for (const Node& node : graph.nodes) {
    const Value& output = graph.values[node.output];
    // Those that give the values; a condition or an index only chooses among them.
    std::span<const ValueId> data = node.inputs;
    if (std::holds_alternative<op::Where>(node.op)) data = data.subspan(1);
    if (std::holds_alternative<op::Gather>(node.op)) data = data.first(1);
    const bool inherits =
        never_rounds(node, output) && std::ranges::any_of(node.inputs, is_discrete) &&
        std::ranges::all_of(data, [&](ValueId id) { return is_discrete(id) || is_constant(id); });
    if (inherits || output.type == DataType::Bool || finds_indices(node.op))
      discrete[node.output] = true;
  }
  return discrete;
}

}  // namespace exactq::oracle
