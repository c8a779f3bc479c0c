#include "prover/derivation.hpp"

#include <algorithm>

#include "prover/bounds/bounds.hpp"
#include "prover/movement.hpp"

namespace exactq::prover {
namespace {

Exacts exact_amount(const Array<int64_t>& amount) {
  return map_arrays<Rational>([](int64_t x) { return x; }, amount);
}

bool same_action(const plan::Action& a, const plan::Action& b) {
  if (a.index() != b.index()) return false;
  if (const auto* read = std::get_if<plan::Read>(&a))
    return read->value == std::get<plan::Read>(b).value;
  if (const auto* apply = std::get_if<plan::Apply>(&a))
    return apply->op == std::get<plan::Apply>(b).op;
  const Array<int64_t>& first = std::get<plan::Shift>(a).amount;
  const Array<int64_t>& second = std::get<plan::Shift>(b).amount;
  return broadcast(first.shape, second.shape) &&
         std::ranges::count(map_arrays<uint8_t>(std::equal_to<>(), first, second).values, 0) == 0;
}

}  // namespace

Derivation::Derivation(const Graph& source, const Region& region, const Tensors& tensors,
                       const plan::Plan& plan)
    : graph(source),
      tensors_(tensors),
      plan_(plan),
      output_(region.output),
      hints_taken_(plan.hints.size()) {}

const plan::Step& Derivation::step(Slot slot) const {
  return slot < std::ssize(plan_.steps) ? plan_.steps[slot] : unplanned_[slot - plan_.steps.size()];
}

const Tensor* Derivation::known(ValueId value) const {
  if (std::ranges::count(plan_.parameters, value) != 0) return &tensors_.at(value);
  return graph.values[value].constant ? &graph.values[value].constant : nullptr;
}

const Tensor& Derivation::required(ValueId value) const {
  require(known(value) != nullptr, "the plan takes a value as known that arrives at run time");
  return *known(value);
}

const Sum& Derivation::sum(ValueId value) {
  if (const auto found = sums_.find(value); found != sums_.end()) return found->second;
  const Value& facts = graph.values[value];
  if (facts.real || value == output_) {
    const Site site{*this, facts.producer, graph.producer(value)};
    return sums_[value] =
               std::visit([&](const auto& op) { return derive(op, site); }, site.node.op);
  }
  if (plan::domain_of(facts.type) == plan::Domain::Integer)
    return sums_[value] = Sum::of(read(value));
  return sums_[value] = Sum::fixed(exact_values(required(value)));
}

bool Derivation::is_fixed(ValueId value) {
  if (!graph.values[value].real) return known(value) != nullptr;
  if (const auto found = fixed_.find(value); found != fixed_.end()) return found->second;
  return fixed_[value] = std::ranges::all_of(graph.producer(value).inputs,
                                             [&](ValueId input) { return is_fixed(input); });
}

std::optional<Exacts> Derivation::fixed_value(ValueId value) {
  if (!is_fixed(value)) return std::nullopt;
  try {
    return fixed_values(sum(value));
  } catch (const Unproved&) {
    return std::nullopt;
  }
}

Slot Derivation::intern(plan::Step wanted) {
  const auto count = static_cast<Slot>(plan_.steps.size() + unplanned_.size());
  for (Slot slot = 0; slot < count; ++slot) {
    const plan::Step& existing = step(slot);
    if (existing.operands == wanted.operands && existing.domain == wanted.domain &&
        existing.shape == wanted.shape && same_action(wanted.action, existing.action)) {
      return slot;
    }
  }
  unplanned_.push_back(std::move(wanted));
  return count;
}

Slot Derivation::read(ValueId value) {
  return intern({plan::Read{value}, {}, shape(value), plan::domain_of(graph.values[value].type)});
}

Slot Derivation::shift(Slot slot, Array<int64_t> amount) {
  if (std::ranges::count(amount.values, 0) == std::ssize(amount.values)) return slot;
  return intern({plan::Shift{std::move(amount)}, {slot}, step(slot).shape});
}

Slot Derivation::integer(const Operator& op, const std::vector<Slot>& operands,
                         const Shape& shape) {
  return intern({plan::Apply{op}, operands, shape});
}

const plan::Hint* Derivation::take_hint(NodeId node) {
  for (size_t i = 0; i < plan_.hints.size(); ++i) {
    if (plan_.hints[i].node != node || hints_taken_[i]) continue;
    hints_taken_[i] = true;
    return &plan_.hints[i];
  }
  return nullptr;
}

Sum Derivation::restated(NodeId node, const Sum& expected) {
  const plan::Hint* hint = take_hint(node);
  if (hint == nullptr) return expected;
  Sum stated = Sum::of(hint->slots, hint->sum);
  if (!same(stated, expected)) {
    throw Unproved{"the plan works on another value than " + graph.nodes[node].label + " does"};
  }
  return stated;
}

Sum Derivation::next_hint(NodeId node) {
  const plan::Hint* hint = take_hint(node);
  require(hint != nullptr, "the plan does not say which of its steps tests a sign");
  return Sum::of(hint->slots, hint->sum);
}

std::optional<Sum> Derivation::definition(Slot slot) const {
  const plan::Step& source = step(slot);
  if (const auto* shifted = std::get_if<plan::Shift>(&source.action)) {
    return Sum::of(source.operands[0]) + Sum::fixed(exact_amount(shifted->amount));
  }
  const auto* apply = std::get_if<plan::Apply>(&source.action);
  const auto* affine = apply != nullptr ? std::get_if<op::Affine>(&apply->op) : nullptr;
  return affine != nullptr ? std::optional(Sum::of(source.operands, *affine)) : std::nullopt;
}

std::optional<Exacts> Derivation::fixed_values(Slot slot) const {
  const plan::Step& source = step(slot);
  if (const auto* input = std::get_if<plan::Read>(&source.action)) {
    return known(input->value) != nullptr ? std::optional(exact_values(*known(input->value)))
                                          : std::nullopt;
  }
  if (const auto* constant = std::get_if<plan::Constant>(&source.action))
    return exact_values(constant->value);
  if (const std::optional<Sum> sum = definition(slot)) return fixed_values(*sum);

  const auto* apply = std::get_if<plan::Apply>(&source.action);
  if (apply == nullptr || source.operands.size() != 1) return std::nullopt;
  const auto* move = std::get_if<op::Move>(&apply->op);
  if (move == nullptr && !std::holds_alternative<op::Reshape>(apply->op)) return std::nullopt;
  const std::optional<Exacts> values = fixed_values(source.operands[0]);
  if (!values) return std::nullopt;
  const Shape& from = step(source.operands[0]).shape;
  return move != nullptr ? moved_values(*values, *move, from, source.shape)
                         : reshaped_values(*values, from, source.shape);
}

std::optional<Exacts> Derivation::fixed_values(const Sum& sum) const {
  Exacts total = sum.constant;
  for (const auto& [slot, coefficient] : sum.terms) {
    if (is_all(coefficient, 0)) continue;
    const std::optional<Exacts> values = fixed_values(slot);
    if (!values) return std::nullopt;
    total = total + coefficient * *values;
  }
  return total;
}

bool Derivation::same(const Sum& a, const Sum& b) const {
  if (a.terms == b.terms && a.constant == b.constant) return true;
  // A step's operands have lower slots, so writing out the highest slot first meets each one once.
  Sum open = a - b;
  Sum rest;
  while (!open.terms.empty()) {
    const auto highest = std::ranges::max_element(open.terms, {}, &std::pair<Slot, Exacts>::first);
    const auto [slot, coefficient] = std::move(*highest);
    open.terms.erase(highest);
    if (is_all(coefficient, 0)) continue;
    if (const std::optional<Sum> parts = definition(slot)) {
      open = std::move(open) + *parts * coefficient;
    } else {
      rest.add(slot, coefficient);
    }
  }
  rest.constant = std::move(open.constant);
  const std::optional<Exacts> difference = fixed_values(rest);
  return difference && is_all(*difference, 0);
}

op::Affine Derivation::in_terms_of(const Sum& sum, const std::vector<Slot>& slots) const {
  op::Affine affine{std::vector<Exacts>(slots.size()), {}};
  Sum rest = Sum::fixed(sum.constant);
  for (const auto& [slot, coefficient] : sum.terms) {
    if (const auto found = std::ranges::find(slots, slot); found != slots.end()) {
      affine.scales[found - slots.begin()] = coefficient;
    } else {
      rest.add(slot, coefficient);
    }
  }
  std::optional<Exacts> offset = fixed_values(rest);
  require(offset.has_value(), "the plan rounds other integers than the region computes");
  affine.offset = std::move(*offset);
  return affine;
}

Sum Site::operand(const Sum& expected, const Shape& whole) const {
  Sum stated = restated(expected);
  for (const auto& [slot, coefficient] : stated.terms) {
    require(derivation.step(slot).shape == whole && fits(coefficient.shape, whole),
            "an operand has not the shape of the tensor that it stands for");
  }
  return stated;
}

}  // namespace exactq::prover
