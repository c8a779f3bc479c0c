#include "graph/discrete.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>

namespace exactq {
namespace {

bool finds_places(const Operator& op) {
  const auto* top = std::get_if<op::TopK>(&op);
  const auto* pool = std::get_if<op::Pool>(&op);
  return (top != nullptr && top->kind == op::TopK::Indices) ||
         (pool != nullptr && pool->kind >= op::Pool::MaxIndex);
}

bool is_unary(const Node& node, std::initializer_list<op::Unary::Kind> kinds) {
  const auto* unary = std::get_if<op::Unary>(&node.op);
  return unary != nullptr && std::ranges::count(kinds, unary->kind) != 0;
}

// A layer, an average or a curve makes quantities of whatever it is fed.
bool makes_quantities(const Node& node) {
  using enum op::Unary::Kind;
  const auto* reduce = std::get_if<op::Reduce>(&node.op);
  const auto* pool = std::get_if<op::Pool>(&node.op);
  return is_any_of<op::Conv, op::MatMul, op::Gemm, op::Softmax, op::Normalize, op::BatchNormalize,
                   op::Resample>(node.op) ||
         (reduce != nullptr && reduce->kind == op::Reduce::Mean) ||
         (pool != nullptr && pool->kind != op::Pool::Max) ||
         is_unary(node, {LeakyRelu, HardSigmoid, HardSwish, Reciprocal, Sqrt, Exp, Log, Sigmoid,
                         Tanh, Erf, Gelu, GeluTanh});
}

bool is_list(const Value& table) { return table.constant && table.shape.size() == 1; }

// The operands that reach the result, without the parameters, indices and conditions.
std::span<const ValueId> data_of(const Node& node) {
  const std::span inputs(node.inputs);
  return is_any_of<op::Quantize, op::Dequantize, op::Gather, op::Move, op::Clip>(node.op)
             ? inputs.first(1)
             : inputs.subspan(is_any_of<op::Where>(node.op) ? 1 : 0);
}

bool is_binary(const Node& node, std::initializer_list<op::Binary::Kind> kinds) {
  const auto* binary = std::get_if<op::Binary>(&node.op);
  return binary != nullptr && std::ranges::count(kinds, binary->kind) != 0;
}

// The values between -1 and 1, such as probabilities, and their codes.
std::vector<bool> fractions(const Graph& graph) {
  using enum op::Unary::Kind;
  std::vector<bool> fraction(graph.values.size());
  for (const Node& node : graph.nodes) {
    const auto* softmax = std::get_if<op::Softmax>(&node.op);
    const auto* reduce = std::get_if<op::Reduce>(&node.op);
    const bool is_of_floats = is_float(graph.values[node.output].type) && !node.inputs.empty() &&
                              is_float(graph.values[node.inputs.back()].type);
    const bool keeps_range =
        is_any_of<op::Quantize, op::Dequantize, op::Round, op::Reshape, op::Move, op::Concat,
                  op::Gather, op::Where, op::Clip, op::Resample, op::Pool, op::TopK>(node.op) ||
        (reduce != nullptr && reduce->kind != op::Reduce::Sum) || is_unary(node, {Relu}) ||
        is_binary(node, {op::Binary::Min, op::Binary::Max}) ||
        (is_of_floats && (is_any_of<op::Cast>(node.op) || is_binary(node, {op::Binary::Mul})));
    fraction[node.output] =
        is_unary(node, {Sigmoid, HardSigmoid, Tanh}) || (softmax && !softmax->logarithm) ||
        (keeps_range && !finds_places(node.op) &&
         std::ranges::all_of(data_of(node), [&](ValueId id) { return fraction[id]; }));
  }
  return fraction;
}

// A Sign, or a whole number made of a fraction.
bool decides(const Graph& graph, const Node& node, const std::vector<bool>& fraction) {
  if (node.inputs.empty() || graph.values[node.inputs.back()].producer == kNone) return false;
  const Node& before = graph.producer(node.inputs.back());
  using enum op::Unary::Kind;
  if (is_any_of<op::Where>(node.op)) return before.origin == node.origin && is_unary(before, {Abs});
  return is_unary(node, {RoundEven, Floor, Ceil}) && fraction[before.output];
}

// What is scaled or fed to a layer, as codes and sums are, and what that is computed from.
std::vector<bool> quantities(const Graph& graph) {
  std::vector<bool> quantity(graph.values.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    const bool scales = is_any_of<op::Quantize, op::Dequantize>(node.op) ||
                        is_binary(node, {op::Binary::Div}) ||
                        (is_float(graph.values[node.output].type) &&
                         (is_binary(node, {op::Binary::Mul}) || makes_quantities(node)));
    if (!scales && !quantity[node.output]) continue;
    for (const ValueId id : data_of(node)) quantity[id] = graph.values[id].type != DataType::Bool;
  }
  return quantity;
}

bool holds_labels(const Value& table, bool is_quantity) {
  if (!table.constant) return false;
  if (is_integer(table.type)) return !is_code(table.type) || !is_quantity;
  return !is_quantity &&
         std::ranges::all_of(std::views::iota(int64_t{0}, table.constant.size()), [&](int64_t i) {
           const double entry = table.constant.real_at(i);
           return entry == std::trunc(entry);
         });
}

bool gives_discrete(const Graph& graph, const Node& node, const std::vector<bool>& discrete,
                    const std::vector<bool>& varies, bool is_quantity) {
  const DataType type = graph.values[node.output].type;
  if (type == DataType::Bool || finds_places(node.op)) return true;
  if (is_any_of<op::Gather>(node.op))
    return discrete[node.inputs[holds_labels(graph.values[node.inputs[0]], is_quantity) ? 1 : 0]];
  if (!makes_quantities(node) &&
      std::ranges::all_of(node.inputs, [&](ValueId id) { return discrete[id] || !varies[id]; }))
    return true;
  // Mixed with other data, they stay discrete until something rounds.
  const bool rounds =
      is_float(type) || is_any_of<op::Quantize>(node.op) || is_binary(node, {op::Binary::Div});
  const auto data = std::span(node.inputs).subspan(is_any_of<op::Where>(node.op) ? 1 : 0);
  return !rounds && std::ranges::any_of(data, [&](ValueId id) { return discrete[id]; });
}

std::vector<bool> discrete_by_origin(const Graph& graph) {
  std::vector<bool> discrete(graph.values.size());
  std::vector<bool> varies(graph.values.size());
  const std::vector<bool> quantity = quantities(graph);
  const std::vector<bool> fraction = fractions(graph);
  for (const ValueId id : graph.inputs) {
    const DataType type = graph.values[id].type;
    varies[id] = true;
    discrete[id] = type == DataType::Bool || (is_integer(type) && !is_code(type) && !quantity[id]);
  }
  for (const Node& node : graph.nodes) {
    varies[node.output] = std::ranges::any_of(node.inputs, [&](ValueId id) { return varies[id]; });
    discrete[node.output] = varies[node.output] &&
                            (decides(graph, node, fraction) ||
                             gives_discrete(graph, node, discrete, varies, quantity[node.output]));
  }
  return discrete;
}

// The codes of quantities, as a Q, a narrowing Cast or a table gives them.
std::vector<bool> rounded_codes(const Graph& graph) {
  std::vector<bool> rounded(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (!is_code(graph.values[node.output].type)) continue;
    rounded[node.output] =
        is_any_of<op::Quantize, op::Gather>(node.op) ||
        (is_any_of<op::Cast>(node.op) && !is_code(graph.values[node.inputs[0]].type)) ||
        std::ranges::any_of(node.inputs, [&](ValueId id) { return rounded[id]; });
  }
  return rounded;
}

// What is read as an index or as a truth, and the integers that it is computed from. Rounded codes
// that only index a list of constants are an activation's input, and no index.
std::vector<bool> discrete_by_use(const Graph& graph) {
  const std::vector<bool> rounded = rounded_codes(graph);
  std::vector<bool> discrete(graph.values.size());
  std::vector<bool> even_if_rounded(graph.values.size());
  const auto mark = [&](ValueId id, bool in_any_case) {
    even_if_rounded[id] = even_if_rounded[id] || in_any_case;
    discrete[id] = is_integer(graph.values[id].type) && (even_if_rounded[id] || !rounded[id]);
  };
  for (const ValueId id : graph.outputs) {
    if (graph.values[id].type == DataType::Int64) mark(id, true);
  }
  for (const Node& node : graph.nodes | std::views::reverse) {
    if (is_any_of<op::Gather>(node.op))
      mark(node.inputs[1], !is_list(graph.values[node.inputs[0]]) ||
                               graph.values[node.output].type == DataType::Int64);
    if (is_any_of<op::Cast>(node.op) && graph.values[node.output].type == DataType::Bool)
      mark(node.inputs[0], true);
    // What is only compared is a quantity.
    if (!discrete[node.output] || finds_places(node.op) ||
        graph.values[node.output].type == DataType::Bool)
      continue;
    for (const ValueId id : node.inputs) mark(id, even_if_rounded[node.output]);
  }
  return discrete;
}

}  // namespace

std::vector<bool> discrete_values(const Graph& graph) {
  std::vector<bool> discrete = discrete_by_origin(graph);
  const std::vector<bool> by_use = discrete_by_use(graph);
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const DataType type = graph.values[id].type;
    const bool is_size = graph.values[id].constant && is_integer(type) && !is_code(type);
    discrete[id] =
        discrete[id] || by_use[id] || is_size || type == DataType::Bool || type == DataType::Int64;
  }
  return discrete;
}

std::vector<bool> exact_discrete_values(const Graph& graph) {
  std::vector<bool> exact = discrete_values(graph);
  for (const Node& node : graph.nodes) {
    const bool only_picks = is_any_of<op::Reshape, op::Move, op::Concat, op::Gather, op::Where,
                                      op::Cast, op::Clip, op::TopK>(node.op);
    const auto is_exact = [&](ValueId id) { return exact[id] || graph.values[id].constant; };
    if (is_float(graph.values[node.output].type) &&
        !(only_picks && std::ranges::all_of(node.inputs, is_exact)))
      exact[node.output] = false;
  }
  return exact;
}

}  // namespace exactq
