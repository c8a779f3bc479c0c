#include "prover/pairing/steering.hpp"

#include "prover/solver.hpp"

namespace exactq::prover::pairing {
namespace {

constexpr Range kSolvable{-plan::kIntegerLimit, plan::kIntegerLimit};

// Writes atoms as the steps of a plan, which is what the solver takes. Throws Unproved.
class LinearPlan {
 public:
  LinearPlan(const Algebra& algebra, const LeafValues& leaves)
      : algebra_(algebra), leaves_(leaves) {}

  Graph graph;  // Its values are the leaves.
  plan::Plan plan;
  Tensors tensors;
  std::vector<Slot> leaves_read;

  Slot step_of(Slot slot) {
    if (steps_.contains(slot)) return steps_[slot];
    const Atom& atom = algebra_[slot];
    require(atom.is_whole && atom.bounds && atom.bounds->is_within(kSolvable),
            "it is no small integer");
    plan::Step step{action_of(slot), {}, atom.shape, plan::Domain::Integer, kSolvable};
    for (const Term& operand : atom.operands) step.operands.push_back(step_of(operand));
    plan.steps.push_back(std::move(step));
    return steps_[slot] = static_cast<Slot>(plan.steps.size()) - 1;
  }

 private:
  Slot step_of(const Term& term) {
    require(algebra_.is_whole(term.sum), "it is no integer");
    op::Affine sum{{}, term.sum.constant};
    std::vector<Slot> operands;
    for (const auto& [slot, coefficient] : term.sum.terms) {
      operands.push_back(step_of(slot));
      sum.scales.push_back(coefficient);
    }
    plan.steps.push_back({plan::Apply{std::move(sum)}, std::move(operands), term.shape});
    return static_cast<Slot>(plan.steps.size()) - 1;
  }

  plan::Action action_of(Slot slot) {
    const Atom& atom = algebra_[slot];
    if (const auto* constant = atom.as<atom::Constant>()) return plan::Constant{constant->value};
    if (const auto* applied = atom.as<atom::Applied>()) return plan::Apply{applied->op};
    if (const auto* moved = atom.as<atom::Moved>()) {
      const auto& sources = moved->order.sources;
      if (!sources) return plan::Apply{op::Reshape{}};
      return plan::Apply{op::Move{{{sources->begin(), sources->end()}}}};
    }
    require(atom.as<atom::Leaf>() != nullptr && range_of_codes(algebra_, slot, leaves_),
            "it is not linear in codes");
    leaves_read.push_back(slot);
    tensors.push_back(leaves_.at(slot).clone());
    return plan::Read{graph.add_value({})};
  }

  const Algebra& algebra_;
  const LeafValues& leaves_;
  std::map<Slot, Slot> steps_;
};

}  // namespace

std::optional<Range> range_of_codes(const Algebra& algebra, Slot leaf, const LeafValues& leaves) {
  if (!leaves.contains(leaf)) return std::nullopt;
  const DataType type = leaves.at(leaf).type();
  const std::optional<Bounds>& bounds = algebra[leaf].bounds;
  if (!bounds || is_float(type) || bit_width(type) > 32) return std::nullopt;
  return Range{BigInt(bounds->least()).get_si(), BigInt(bounds->most()).get_si()};
}

LeafValues steered(const Algebra& algebra, const Suspect& suspect, LeafValues leaves) {
  for (const auto& [leaf, value] : suspect.leaves) {
    const Tensor& before = leaves.at(leaf);
    leaves[leaf] =
        Tensor::of_reals(before.type(), before.shape(), std::vector(before.size(), value));
  }
  for (const auto& [slot, target] : suspect.values) {
    LinearPlan linear(algebra, leaves);
    try {
      const Slot step = linear.step_of(slot);
      steer(linear.graph, linear.plan, step, suspect.element, target, linear.tensors);
    } catch (const Unproved&) {
      continue;
    }
    for (size_t i = 0; i < linear.tensors.size(); ++i) {
      // The solver knows only the types' ranges.
      const Range range = range_of_codes(algebra, linear.leaves_read[i], leaves).value();
      Tensor& codes = leaves[linear.leaves_read[i]] = linear.tensors[i];
      for (int64_t k = 0; k < codes.size(); ++k)
        codes.set_integer(k, std::clamp(codes.integer_at(k), range.low, range.high));
    }
  }
  return leaves;
}

}  // namespace exactq::prover::pairing
