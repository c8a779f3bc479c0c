#include "rewriter/lowering/enclosure.hpp"

namespace exactq::rewriter {
namespace {

// A product takes a matrix of weights as its codes, transposed or not. Blocks are cheaper as they
// are too.
bool stays_as_codes(const Graph& graph, const Node& node) {
  const Value& input = graph.values[node.inputs[0]];
  if (const auto* dequantize = std::get_if<op::Dequantize>(&node.op)) {
    return dequantize->granularity.block_size > 0 || (input.constant && input.shape.size() == 2);
  }
  if (!std::holds_alternative<op::Move>(node.op) || !input.real || input.shape.size() != 2)
    return false;
  const Node& source = graph.producer(node.inputs[0]);
  return std::holds_alternative<op::Dequantize>(source.op) &&
         graph.values[source.inputs[0]].constant &&
         graph.values[node.output].shape == Shape{input.shape[1], input.shape[0]};
}

// Products of sums multiply out to many terms, and each term is a pass over a tensor.
bool is_cheaper_than_its_form(const Node& node, const Form& form) {
  constexpr size_t kMostTerms = 3;
  return form.terms.size() > kMostTerms && is_any_of<op::Binary, op::Reduce>(node.op);
}

}  // namespace

Slot Encloser::enclose(ValueId value) {
  if (!lowering_.graph.values[value].real) return lowering_.steps.read(value);
  if (const auto found = slots_.find(value); found != slots_.end()) return found->second;
  const Slot slot = enclose_real(value);
  lowering_.steps.name(slot, value);
  return slots_[value] = slot;
}

Slot Encloser::apply(const Node& node, plan::Domain domain, Range range) {
  std::vector<Slot> operands;
  for (const ValueId input : node.inputs) operands.push_back(enclose(input));
  return lowering_.steps.add(
      {plan::Apply{node.op}, std::move(operands), lowering_.shape(node.output), domain, range});
}

Slot Encloser::enclose_real(ValueId value) {
  const Shape& shape = lowering_.shape(value);
  if (element_count(shape) == 0) return add(op::Affine{}, {}, shape);
  const Node& node = lowering_.graph.producer(value);
  if (stays_as_codes(lowering_.graph, node)) return apply(node, plan::Domain::Enclosure);
  const MaybeForm& form = lowering_.form(value);
  if (!form || is_cheaper_than_its_form(node, *form)) return apply(node, plan::Domain::Enclosure);
  return add(form->coefficients(), form->slots(), shape);
}

Slot Encloser::add(Operator op, std::vector<Slot> operands, const Shape& shape) {
  return lowering_.steps.add(
      {plan::Apply{std::move(op)}, std::move(operands), shape, plan::Domain::Enclosure});
}

}  // namespace exactq::rewriter
