#include "prover/pairing/signed_zero.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace exactq::prover::pairing {
namespace {

ValueId divisor_of(const Graph& graph, const Node& node) {
  if (node.op == Operator(op::Binary{op::Binary::Div})) return node.inputs[1];
  if (node.op == Operator(op::Unary{op::Unary::Reciprocal})) return node.inputs[0];
  if (node.op != Operator(op::Binary{op::Binary::Pow})) return kNone;
  const Tensor& exponent = graph.values[node.inputs[1]].constant;
  return exponent && std::ranges::all_of(exponent.reals(), [](double x) { return x >= 0; })
             ? kNone
             : node.inputs[0];
}

bool is_stored_float(const Value& value) { return !value.real && is_float(value.type); }

// Whether a zero that the node gives has a sign that follows from its operands' values alone.
bool fixes_sign_of_zero(const Graph& graph, const Node& node) {
  const auto is_nonzero_constant = [&](ValueId id) {
    const Tensor& constant = graph.values[id].constant;
    return constant && std::ranges::count(constant.reals(), 0.0) == 0;
  };
  if (node.op == Operator(op::Binary{op::Binary::Add}) ||
      node.op == Operator(op::Binary{op::Binary::Sub}))
    return std::ranges::any_of(node.inputs, is_nonzero_constant);
  if (const auto* unary = std::get_if<op::Unary>(&node.op)) {
    using enum op::Unary::Kind;
    return unary->kind == Abs || unary->kind == Relu || unary->kind == Exp ||
           unary->kind == Sigmoid;
  }
  if (is_any_of<op::Cast>(node.op)) return !is_stored_float(graph.values[node.inputs[0]]);
  return is_any_of<op::Round, op::DynamicParameter>(node.op);
}

}  // namespace

bool hangs_on_sign_of_zero(const Algebra& algebra, const Graph& graph, const Node& node,
                           const SymbolSource& symbol_of) {
  const ValueId divisor = divisor_of(graph, node);
  if (divisor == kNone) return false;
  std::set<ValueId, std::greater<>> sources{divisor};
  for (const ValueId id : sources) {
    const Value& value = graph.values[id];
    if (!is_stored_float(value)) continue;
    if (value.constant) {
      const auto is_negative_zero = [](double x) { return x == 0 && std::signbit(x); };
      if (std::ranges::any_of(value.constant.reals(), is_negative_zero)) return true;
    } else if (value.producer != kNone && !fixes_sign_of_zero(graph, graph.producer(id))) {
      // A float with no bounds is opaque, and so is made alike in two models that agree on it.
      if (const std::optional<Bounds> bounds = algebra.bounds(symbol_of(id).term.sum)) {
        if (bounds->least() <= 0 && bounds->most() >= 0) return true;
      } else {
        sources.insert(graph.producer(id).inputs.begin(), graph.producer(id).inputs.end());
      }
    }
  }
  return false;
}

}  // namespace exactq::prover::pairing
