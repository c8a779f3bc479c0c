#include "prover/enclosure.hpp"

namespace exactq::prover {
namespace {

bool has_operator(const plan::Step& step, const Operator& op) {
  const auto* apply = std::get_if<plan::Apply>(&step.action);
  return apply != nullptr && apply->op == op;
}

}  // namespace

void EnclosureCheck::encloses(Slot slot, ValueId value) {
  if (!checked_.emplace(slot, value).second) return;
  if (!derivation_.graph.values[value].real) {
    require(slot == derivation_.read(value), "the plan takes another input than the region");
    return;
  }
  const plan::Step& step = derivation_.step(slot);
  const auto* apply = std::get_if<plan::Apply>(&step.action);
  require(apply != nullptr && step.domain == plan::Domain::Enclosure &&
              step.shape == derivation_.shape(value),
          "a real value is not enclosed");
  if (element_count(step.shape) == 0) return;

  const Node& node = derivation_.graph.producer(value);
  if (const auto* affine = std::get_if<op::Affine>(&apply->op)) {
    for (const Slot operand : step.operands) {
      const plan::Step& term = derivation_.step(operand);
      require(term.domain == plan::Domain::Integer && fits(term.shape, step.shape),
              "a sum has a term that is no integer");
    }
    if (!derivation_.same(derivation_.sum(value), Sum::of(step.operands, *affine))) {
      throw Unproved{"the plan encloses another value than " + node.label + " gives"};
    }
  } else {
    applies(slot, node);
  }
}

void EnclosureCheck::applies(Slot slot, const Node& node) {
  const plan::Step& step = derivation_.step(slot);
  if (!has_operator(step, node.op) || step.operands.size() != node.inputs.size() ||
      step.shape != derivation_.shape(node.output)) {
    throw Unproved{"the plan has another operator in the place of " + node.label};
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) encloses(step.operands[i], node.inputs[i]);
}

void EnclosureCheck::check_names(const plan::Plan& plan) const {
  for (Slot slot = 0; slot < std::ssize(plan.steps); ++slot) {
    const ValueId named = plan.steps[slot].encloses;
    require(named == kNone || checked_.contains({slot, named}),
            "a step names a value that it does not enclose");
  }
}

}  // namespace exactq::prover
