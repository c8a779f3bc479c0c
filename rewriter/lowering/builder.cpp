#include "rewriter/lowering/builder.hpp"

#include <algorithm>
#include <set>

#include "rewriter/lowering/field_movement.hpp"

namespace exactq::rewriter {
namespace {

using Wide = __int128;

Range checked(Wide low, Wide high) {
  if (low < -plan::kIntegerLimit || high > plan::kIntegerLimit) throw Outgrown{};
  return {static_cast<int64_t>(low), static_cast<int64_t>(high)};
}

Range range_of_values(const Field& whole) {
  const auto [low, high] = std::ranges::minmax_element(whole.values);
  if (!low->get_num().fits_slong_p() || !high->get_num().fits_slong_p()) throw Outgrown{};
  return checked(low->get_num().get_si(), high->get_num().get_si());
}

template <class Action>
bool both_are(const plan::Step& a, const plan::Step& b) {
  return std::holds_alternative<Action>(a.action) && std::holds_alternative<Action>(b.action);
}

// Steps of the other kinds are seldom repeated, and slow to compare.
bool is_repeat(const plan::Step& a, const plan::Step& b) {
  if (a.operands != b.operands || a.domain != b.domain || a.shape != b.shape) return false;
  if (both_are<plan::Read>(a, b)) {
    return std::get<plan::Read>(a.action).value == std::get<plan::Read>(b.action).value;
  }
  if (both_are<plan::Shift>(a, b)) {
    return std::get<plan::Shift>(a.action).amount == std::get<plan::Shift>(b.action).amount;
  }
  return both_are<plan::Apply>(a, b) &&
         std::get<plan::Apply>(a.action).op == std::get<plan::Apply>(b.action).op;
}

plan::Step leaf(plan::Action action, DataType type, Shape shape) {
  const plan::Domain domain = plan::domain_of(type);
  const Range range = domain == plan::Domain::Integer ? range_of(type) : Range{};
  return {std::move(action), {}, std::move(shape), domain, range, type};
}

}  // namespace

Range operator+(Range a, Range b) { return checked(Wide{a.low} + b.low, Wide{a.high} + b.high); }

Range operator*(Range a, Range b) {
  const auto [low, high] = std::minmax(
      {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return checked(low, high);
}

Slot PlanBuilder::add(plan::Step step) {
  const Slot first = step.operands.empty() ? 0 : std::ranges::max(step.operands) + 1;
  for (Slot slot = first; slot < std::ssize(steps_); ++slot) {
    if (is_repeat(steps_[slot], step)) return slot;
  }
  steps_.push_back(std::move(step));
  return static_cast<Slot>(steps_.size() - 1);
}

Slot PlanBuilder::read(ValueId value) {
  return add(leaf(plan::Read{value}, graph_.values[value].type, graph_.values[value].shape));
}

Slot PlanBuilder::constant(const Tensor& value) {
  plan::Step step = leaf(plan::Constant{value}, value.type(), value.shape());
  if (value.size() == 1) step.range = exactly(value.integer_at(0));
  return add(std::move(step));
}

Slot PlanBuilder::shift(Slot slot, Array<int64_t> amount) {
  amount = compacted(std::move(amount));
  const auto [low, high] = std::ranges::minmax(amount.values);
  if (low == 0 && high == 0) return slot;
  return add({.action = plan::Shift{std::move(amount)},
              .operands = {slot},
              .shape = steps_[slot].shape,
              .range = range(slot) + Range{low, high}});
}

Slot PlanBuilder::integer(Operator op, std::vector<Slot> operands, Shape shape, Range range) {
  return add({.action = plan::Apply{std::move(op)},
              .operands = std::move(operands),
              .shape = std::move(shape),
              .range = range});
}

Range PlanBuilder::range_of_whole(const Form& form) const {
  Range total = range_of_values(form.offset);
  // Summed in magnitude too, so that no order of additions can pass the limit.
  Range reach = exactly(total.magnitude());
  for (const Term& term : form.terms) {
    const Range part = range_of_values(term.scale) * range(term.slot);
    total = total + part;
    reach = reach + exactly(part.magnitude());
  }
  return total;
}

Slot PlanBuilder::whole_sum(const Form& form, const Shape& shape) {
  const Range total = range_of_whole(form);
  if (form.terms.size() == 1 && is_everywhere(form.terms[0].scale, 1) &&
      steps_[form.terms[0].slot].shape == shape) {
    const auto to_integer = [](const Rational& x) { return x.get_num().get_si(); };
    return shift(form.terms[0].slot, map_fields<int64_t>(to_integer, form.offset));
  }
  return integer(form.coefficients(), form.slots(), shape, total);
}

std::optional<Field> PlanBuilder::known_values(Slot slot) const {
  const plan::Step& step = steps_[slot];
  if (const auto* source = std::get_if<plan::Read>(&step.action)) {
    const Tensor& tensor = graph_.values[source->value].constant;
    return tensor ? std::optional(field_of(tensor)) : std::nullopt;
  }
  const auto* shifted = std::get_if<plan::Shift>(&step.action);
  const auto* apply = std::get_if<plan::Apply>(&step.action);
  const auto* move = apply != nullptr ? std::get_if<op::Move>(&apply->op) : nullptr;
  const bool is_reshape = apply != nullptr && std::holds_alternative<op::Reshape>(apply->op);
  if (step.operands.size() != 1 || (shifted == nullptr && move == nullptr && !is_reshape)) {
    return std::nullopt;
  }
  const Shape& from = steps_[step.operands[0]].shape;
  const std::optional<Field> values = known_values(step.operands[0]);
  if (!values) return std::nullopt;
  if (shifted != nullptr) {
    return *values + map_arrays<Rational>([](int64_t x) { return x; }, shifted->amount);
  }
  if (is_reshape) return reshaped(*values, from, step.shape);
  return moved(*values, *move, from, step.shape) * taken_by(*move, step.shape);
}

void PlanBuilder::hint(NodeId node, const Form& form) {
  hints_.push_back({node, form.slots(), form.coefficients()});
}

void PlanBuilder::drop_hints(NodeId node) {
  std::erase_if(hints_, [&](const plan::Hint& hint) { return hint.node == node; });
}

plan::Plan PlanBuilder::finish(Slot result, DataType type) && {
  // A Read or a Constant keeps its own type.
  const plan::Action& action = steps_[result].action;
  if (std::holds_alternative<plan::Read>(action) ||
      (std::holds_alternative<plan::Constant>(action) && steps_[result].type != type)) {
    result =
        add({plan::Shift{}, {result}, steps_[result].shape, plan::Domain::Integer, range(result)});
  }
  steps_[result].type = type;

  std::vector<bool> live(steps_.size());
  live[result] = true;
  for (Slot slot = result; slot >= 0; --slot) {
    if (!live[slot]) continue;
    for (const Slot operand : steps_[slot].operands) live[operand] = true;
  }
  std::set<NodeId> unused;
  for (const plan::Hint& hint : hints_) {
    if (!std::ranges::all_of(hint.slots, [&](Slot slot) { return live[slot]; })) {
      unused.insert(hint.node);
    }
  }

  plan::Plan plan;
  std::vector<Slot> renamed(steps_.size());
  for (Slot slot = 0; slot <= result; ++slot) {
    if (!live[slot]) continue;
    renamed[slot] = static_cast<Slot>(plan.steps.size());
    plan.steps.push_back(std::move(steps_[slot]));
    for (Slot& operand : plan.steps.back().operands) operand = renamed[operand];
  }
  for (plan::Hint& hint : hints_) {
    if (unused.contains(hint.node)) continue;
    for (Slot& slot : hint.slots) slot = renamed[slot];
    plan.hints.push_back(std::move(hint));
  }
  return plan;
}

}  // namespace exactq::rewriter
