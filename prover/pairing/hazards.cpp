#include "prover/pairing/hazards.hpp"

namespace exactq::prover::pairing {
namespace {

// No node's own atom is like this one, since that lists the kinds of its operands.
Slot marker(Algebra& algebra, const Operator& op, std::vector<Term> operands, int64_t size = 0) {
  return algebra.add({atom::Opaque{op}, std::move(operands), {size}}).terms[0].first;
}

std::optional<Slot> hazard_of(Algebra& algebra, Side& side, const Node& node) {
  if (const auto* gather = std::get_if<op::Gather>(&node.op)) {
    const int64_t length = side.graph.values[node.inputs[0]].shape[gather->axis];
    const Term& index = side.symbol(node.inputs[1]).term;
    const std::optional<Bounds> range = algebra.bounds(index.sum);
    if (range && range->is_within({-length, length - 1})) return std::nullopt;
    return marker(algebra, op::Gather{0}, {index}, length);
  }
  if (!is_any_of<op::Quantize, op::Dequantize>(node.op) ||
      side.graph.values[node.inputs[1]].constant)
    return std::nullopt;
  const Term& scale = side.symbol(node.inputs[1]).term;
  const std::optional<Bounds> range = algebra.bounds(scale.sum);
  if (range && (range->least() > 0 || range->most() < 0)) return std::nullopt;
  return marker(algebra, op::Dequantize{}, {scale});
}

}  // namespace

std::set<Slot> hazards_in(Algebra& algebra, Side& side, const Part& part) {
  std::set<Slot> hazards;
  for (const Region& region : part.regions) {
    const Term& result = side.symbol(region.output).term;
    algebra.add_atoms_below(result.sum, hazards);
    for (const NodeId id : region.nodes) {
      if (const std::optional<Slot> hazard = hazard_of(algebra, side, side.graph.nodes[id]))
        hazards.insert(*hazard);
    }
    const plan::Plan* plan = side.plan_of(region);
    for (size_t i = 0; plan != nullptr && i < plan->steps.size(); ++i) {
      const auto* table = std::get_if<plan::Table>(&plan->steps[i].action);
      if (table != nullptr && table->meaningless)
        hazards.insert(
            marker(algebra, op::Where{}, {result, algebra.constant(table->meaningless)}));
    }
  }
  std::erase_if(hazards, [&](Slot slot) { return algebra[slot].as<atom::Opaque>() == nullptr; });
  return hazards;
}

}  // namespace exactq::prover::pairing
