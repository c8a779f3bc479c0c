#include "rewriter/lowering/enclosure.hpp"

#include "rewriter/lowering/grid.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {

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
  if (const MaybeForm& form = lowering_.form(value)) {
    return add(form->coefficients(), form->slots(), shape);
  }
  const Node& node = lowering_.graph.producer(value);
  if (const auto* dequantize = std::get_if<op::Dequantize>(&node.op)) {
    return enclose_blocked(node, dequantize->granularity);
  }
  return apply(node, plan::Domain::Enclosure);
}

// A DQ has no form only if it has too many blocks to hold as rationals.
Slot Encloser::enclose_blocked(const Node& node, op::Granularity granularity) {
  const Shape& shape = lowering_.shape(node.output);
  const Slot scales = add(spread_blocks(lowering_.shape(node.inputs[1]), shape, granularity),
                          {lowering_.steps.read(node.inputs[1])}, shape);
  return add(op::Binary{op::Binary::Mul}, {centered_codes(lowering_, node, granularity), scales},
             shape);
}

Slot Encloser::add(Operator op, std::vector<Slot> operands, const Shape& shape) {
  return lowering_.steps.add(
      {plan::Apply{std::move(op)}, std::move(operands), shape, plan::Domain::Enclosure});
}

}  // namespace exactq::rewriter
