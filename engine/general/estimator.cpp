#include "engine/general/code_rows.hpp"
#include "engine/general/general.hpp"
#include "engine/general/intervals.hpp"
#include "engine/general/movement.hpp"
#include "engine/general/rounded.hpp"
#include "engine/general/signed_zeros.hpp"
#include "engine/general/steps.hpp"

namespace exactq::engine::general {
namespace {

using plan::Slot;
using Result = Estimator::Result;

// Rounding on one grid commutes with movement, and rounded values are cheaper to move. Returns the
// enclosure that the plan's last step can take in place of its own operand.
Slot before_movement(const plan::Plan& plan) {
  Slot slot = plan.steps.back().operands[0];
  const auto* decide = std::get_if<plan::Decide>(&plan.steps.back().action);
  if (decide == nullptr || !decide->scale.is_scalar() || !decide->zero_point.is_scalar())
    return slot;
  const auto only_moves = [&](const plan::Step& step) {
    const auto* move = applied<op::Move>(step);
    if (move == nullptr ? applied<op::Reshape>(step) == nullptr : has_fill(*move)) return false;
    const plan::Step& source = plan.steps[step.operands[0]];
    return step.operands.size() == 1 && source.domain == plan::Domain::Enclosure &&
           element_count(source.shape) == element_count(step.shape);
  };
  while (only_moves(plan.steps[slot])) slot = plan.steps[slot].operands[0];
  return slot;
}

// From the shape of `from` to that of `to`, by the movements between them.
Tensor moved(const plan::Plan& plan, Slot from, Slot to, const Tensor& x) {
  if (from == to) return x;
  const plan::Step& step = plan.steps[to];
  const Tensor operand = moved(plan, from, step.operands[0], x);
  const auto* op = applied<op::Move>(step);
  return op != nullptr ? move(*op, operand, {}, step.shape) : operand.reshaped(step.shape);
}

void move_result(const plan::Plan& plan, Slot from, Result& result) {
  const Slot to = plan.steps.back().operands[0];
  if (from == to) return;
  if (!result.close_calls.empty()) {
    Tensor marks = Tensor::zeros(DataType::UInt8, result.output.shape());
    for (const int64_t element : result.close_calls) marks.elements<uint8_t>()[element] = 1;
    marks = moved(plan, from, to, marks);
    result.close_calls.clear();
    for (int64_t element = 0; element < marks.size(); ++element) {
      if (marks.elements<uint8_t>()[element] != 0) result.close_calls.push_back(element);
    }
  }
  result.output = moved(plan, from, to, result.output);
}

// A single estimate leaves every exact tie open. If those are many, intervals do better.
bool is_good(const std::optional<Result>& result) {
  constexpr int64_t kElementsPerCloseCall = 10000;
  return result && std::ssize(result->close_calls) * kElementsPerCloseCall <= result->output.size();
}

}  // namespace

// Takes the first of three ways that leaves little open: a shortcut, Wide numbers, and intervals.
struct Estimator::State {
  State(const plan::Plan& plan, const std::vector<Operand>& constants, Carried& carried,
        Workspace& workspace)
      : resources(workspace),
        decision{plan, constants, before_movement(plan)},
        zeros(plan),
        products(plan, constants, resources) {
    const plan::Step& last = plan.steps.back();
    if (std::holds_alternative<plan::Decide>(last.action) && element_count(last.shape) > 0) {
      const auto value_of = [&](Slot slot) { return intervals().value_of(slot); };
      own_shortcut = last.type == DataType::Float32
                         ? match_rounded(plan, decision.slot, resources.kernels)
                         : CodeRows::match(plan, decision.slot, value_of, resources.kernels);
      shortcut = own_shortcut.get();
      if (shortcut == nullptr && last.type == DataType::Float32)
        shortcut = products.at(decision.slot);
    }
    if (shortcut == nullptr) wide = WideRows::match(plan, constants, products, carried, resources);
    if (wide) with_wide.emplace(decision, &*wide, products, resources);
  }

  const IntervalPlan& intervals() {
    if (!without_wide) without_wide.emplace(decision, nullptr, products, resources);
    return *without_wide;
  }

  std::optional<Result> by_shortcut(const std::vector<Operand>& slots) const {
    if (shortcut == nullptr) return std::nullopt;
    const std::vector<plan::Step>& steps = decision.plan.steps;
    Tensor output = resources.allocate(steps.back().type, steps[decision.slot].shape);
    CloseCalls close_calls;
    if (!shortcut->fill(slots, output, close_calls)) return std::nullopt;
    return Result{std::move(output), std::move(close_calls).ascending()};
  }

  std::optional<Result> decide(const std::vector<Operand>& slots) {
    std::optional<Result> result = by_shortcut(slots);
    const bool stands = is_good(result) || (result && shortcut->is_final());
    if (!stands) result = by_enclosures(slots);
    if (!result) return std::nullopt;
    move_result(decision.plan, decision.slot, *result);
    if (!stands || !shortcut->signs_zeros()) zeros.correct(slots, *result);
    return result;
  }

  std::optional<Result> by_enclosures(const std::vector<Operand>& slots) {
    if (wide) {
      std::optional<Result> result = with_wide->run(slots);
      if (wide->is_essential() || is_good(result)) return result;
    }
    return intervals().run(slots);
  }

  Resources resources;
  Decision decision;
  SignedZeros zeros;
  WeightProducts products;
  std::unique_ptr<Shortcut> own_shortcut;
  const Shortcut* shortcut = nullptr;
  std::optional<WideRows> wide;
  std::optional<IntervalPlan> with_wide;
  std::optional<IntervalPlan> without_wide;
};

bool Estimator::handles(const plan::Plan& plan) {
  const plan::Step& last = plan.steps.back();
  if (std::holds_alternative<plan::Decide>(last.action)) return true;
  const auto is_integer_slot = [&](plan::Slot slot) {
    return plan.steps[slot].domain == plan::Domain::Integer;
  };
  // A Gather's indices may be Stored, but they are exact.
  const auto* apply = std::get_if<plan::Apply>(&last.action);
  return apply != nullptr && last.domain == plan::Domain::Integer &&
         !std::holds_alternative<op::Gather>(apply->op) &&
         !std::ranges::all_of(last.operands, is_integer_slot);
}

Estimator::Estimator(const plan::Plan& plan, const std::vector<Operand>& constants,
                     Carried& carried, Workspace& workspace)
    : state_(std::make_unique<State>(plan, constants, carried, workspace)) {}

Estimator::~Estimator() = default;

bool Estimator::needs(plan::Slot leaf) const {
  const State& state = *state_;
  return !state.wide || !state.wide->is_essential() || state.with_wide->reads(leaf) ||
         state.zeros.watches(leaf);
}

std::optional<Estimator::Result> Estimator::run(const std::vector<Operand>& slots) {
  if (state_->zeros.is_divisor(slots)) return std::nullopt;
  return state_->decide(slots);
}

}  // namespace exactq::engine::general
