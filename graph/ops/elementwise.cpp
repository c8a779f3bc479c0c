#include <algorithm>

#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

namespace exactq::ops {
namespace {

bool is_comparison(op::Binary::Kind kind) {
  using enum op::Binary::Kind;
  return kind == Equal || kind == Less || kind == LessOrEqual || kind == Greater ||
         kind == GreaterOrEqual;
}

Operand sum(NodeReader& node, const std::vector<Operand>& terms, bool real) {
  if (terms.size() == 1) return terms[0];
  Shape shape;
  for (const Operand& term : terms) shape = checked_broadcast(shape, term.shape);
  Operator op = terms.size() == 2 ? Operator(op::Binary{op::Binary::Add}) : Operator(op::Sum{});
  return node.emit_as(real, std::move(op), {terms.begin(), terms.end()}, terms[0].type, shape);
}

}  // namespace

Operand unary(NodeReader& node, op::Unary::Kind kind, const Operand& x) {
  op::Unary op{kind};
  if (kind == op::Unary::LeakyRelu) op.alpha = node.real("alpha", 0.01F);
  if (kind == op::Unary::HardSigmoid)
    op = {kind, node.real("alpha", 0.2F), node.real("beta", 0.5F)};
  return node.emit(op, {x}, x.type, x.shape);
}

Operand binary(NodeReader& node, op::Binary::Kind kind, const Operand& a, const Operand& b) {
  return node.emit(op::Binary{kind}, {a, b}, is_comparison(kind) ? Bool : a.type,
                   checked_broadcast(a.shape, b.shape));
}

Operand exact_binary(NodeReader& node, op::Binary::Kind kind, const Operand& a, const Operand& b) {
  return node.emit_as(true, op::Binary{kind}, {a, b}, a.type, checked_broadcast(a.shape, b.shape));
}

Operand where(NodeReader& node, const Operand& condition, const Operand& a, const Operand& b) {
  return node.emit(op::Where{}, {condition, a, b}, a.type,
                   checked_broadcast(condition.shape, checked_broadcast(a.shape, b.shape)));
}

void read_unary(NodeReader& node, op::Unary::Kind kind) {
  node.output(unary(node, kind, node.input(0, kind == op::Unary::Erf ? kFloats : kAnyType)));
}

void read_gelu(NodeReader& node) {
  const bool approximate = node.choice<bool>("approximate", {"none", "tanh"});
  read_unary(node, approximate ? op::Unary::GeluTanh : op::Unary::Gelu);
}

void read_is_nan(NodeReader& node) {
  const Operand x = node.input(0);
  node.output(unary(node, op::Unary::Not, binary(node, op::Binary::Equal, x, x)));
}

void read_sign(NodeReader& node) {
  using enum op::Binary::Kind;
  const Operand x = node.input(0);
  const auto number = [&](double value) { return node.filled(x.type, {}, value); };
  if (is_integer(x.type)) {
    const Operand capped = binary(node, Min, x, number(1));
    return node.output(is_signed(x.type) ? binary(node, Max, capped, number(-1)) : capped);
  }
  Operand sign = unary(node, op::Unary::Abs, x);  // For a zero or a NaN.
  const Operand zero = number(0);
  for (const op::Binary::Kind side : {Less, Greater}) {
    const Operand is_there = binary(node, side, x, zero);
    sign = where(node, is_there, number(side == Less ? -1 : 1), sign);
  }
  node.output(sign);
}

void read_binary(NodeReader& node, op::Binary::Kind kind) {
  const Operand a = node.input(0);
  const Operand b = node.input(1);
  if (kind == op::Binary::PRelu) require_broadcasts_to(b, a.shape, "slope");
  node.output(binary(node, kind, a, b));
}

void read_extreme(NodeReader& node, op::Binary::Kind kind) {
  const std::vector<Operand> inputs = node.all_inputs();
  Operand result = inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) result = binary(node, kind, result, inputs[i]);
  node.output(result);
}

void read_sum(NodeReader& node) {
  const std::vector<Operand> terms = node.all_inputs();
  node.output(sum(node, terms, std::ranges::any_of(terms, &Operand::real)));
}

void read_mean(NodeReader& node) {
  const std::vector<Operand> terms = node.all_inputs();
  const Operand total = sum(node, terms, true);
  const Operand count = node.filled(Float32, {}, static_cast<double>(terms.size()));
  node.output(node.emit_as(std::ranges::any_of(terms, &Operand::real), op::Binary{op::Binary::Div},
                           {total, count}, total.type, total.shape));
}

void read_where(NodeReader& node) {
  const Operand condition = node.input(0);
  const Operand a = node.input(1);
  node.output(where(node, condition, a, node.input(2)));
}

}  // namespace exactq::ops
