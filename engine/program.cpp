#include "engine/program.hpp"

#include <stdexcept>
#include <utility>

#include "engine/floats.hpp"
#include "engine/general/steps.hpp"
#include "engine/movement.hpp"
#include "engine/row_sums.hpp"
#include "graph/error.hpp"

namespace exactq::engine {
namespace {

// Knows only the actions that lead from a graph's constant to a product's weights.
bool is_same_action(const plan::Action& a, const plan::Action& b) {
  return a.index() == b.index() && std::visit(
                                       [&]<class Action>(const Action& first) {
                                         const auto& second = std::get<Action>(b);
                                         if constexpr (std::is_same_v<Action, plan::Shift>) {
                                           return first.amount == second.amount;
                                         } else if constexpr (std::is_same_v<Action, plan::Apply>) {
                                           return first.op == second.op;
                                         } else if constexpr (requires { first.value; }) {
                                           return first.value == second.value;
                                         } else {
                                           return false;
                                         }
                                       },
                                       a);
}

// Whether a chain of steps gives the same result in two plans.
bool is_same_chain(const plan::Plan& a, plan::Slot in_a, const plan::Plan& b, plan::Slot in_b) {
  const plan::Step& first = a.steps[in_a];
  const plan::Step& second = b.steps[in_b];
  if (first.shape != second.shape || first.operands.size() != second.operands.size() ||
      first.operands.size() > 1 || !is_same_action(first.action, second.action)) {
    return false;
  }
  return first.operands.empty() || is_same_chain(a, first.operands[0], b, second.operands[0]);
}

// Whether two products differ at most in the values of their first operand.
bool is_same_product(const plan::Plan& a, const plan::Step& first, const plan::Plan& b,
                     const plan::Step& second) {
  return first.operands.size() == 2 && second.operands.size() == 2 && first.shape == second.shape &&
         is_same_action(first.action, second.action) &&
         a.steps[first.operands[0]].shape == b.steps[second.operands[0]].shape &&
         is_same_chain(a, first.operands[1], b, second.operands[1]);
}

}  // namespace

bool Program::can_run(const plan::Plan& plan) {
  return std::ranges::all_of(plan.steps,
                             [](const plan::Step& step) { return step.shape.size() <= kMaxRank; });
}

Program::Program(const Graph& graph, Workspace& workspace, general::Carried& carried,
                 std::shared_ptr<const plan::Plan> plan)
    : graph_(graph),
      workspace_(workspace),
      carried_(carried),
      plan_(std::move(plan)),
      slots_(plan_->steps.size()),
      is_estimated_(general::Estimator::handles(*plan_)) {
  for (plan::Slot slot = 0; slot < std::ssize(slots_); ++slot) {
    const auto* read = std::get_if<plan::Read>(&step(slot).action);
    slots_[slot].is_constant = read == nullptr || graph.values[read->value].constant;
    slots_[slot].is_empty = element_count(step(slot).shape) == 0;
    const bool is_estimators = is_estimated_ && (step(slot).domain == plan::Domain::Enclosure ||
                                                 slot + 1 == std::ssize(slots_));
    for (const plan::Slot operand : step(slot).operands) {
      slots_[slot].is_constant &= slots_[operand].is_constant;
      if (is_estimators && step(operand).domain != plan::Domain::Enclosure) {
        if (std::ranges::count(leaves_, operand) != 0) continue;
        leaves_.push_back(operand);
      }
      ++slots_[operand].uses;
    }
  }
}

void Program::adopt_weights(Program& earlier) {
  for (plan::Slot old = 0; old < std::ssize(earlier.slots_); ++old) {
    Product* const product = earlier.slots_[old].product.get();
    if (product == nullptr || !product->has_weights()) continue;
    for (plan::Slot slot = 0; slot < std::ssize(slots_); ++slot) {
      if (!is_same_product(*plan_, step(slot), earlier.plan(), earlier.step(old))) continue;
      Product* const heir = prepared(slot).product.get();
      if (heir == nullptr || heir->has_weights()) continue;
      heir->adopt_weights(*product);
      break;
    }
  }
}

std::optional<Program::Result> Program::run(const std::vector<View>& values) {
  if (layer_) return Result{run_layer(values)};
  values_ = &values;
  for (Slot& slot : slots_) slot.uses_left = slot.uses;
  std::optional<Result> result;
  try {
    result = is_estimated_ ? estimate() : Result{result_of(static_cast<int>(slots_.size()) - 1)};
  } catch (const MeaningUnknown&) {
    result.reset();
  }
  for (Slot& slot : slots_) {
    if (!slot.is_constant || !slot.is_kept) slot.result.reset();
  }
  layer_ = as_layer();
  return result;
}

std::optional<Program::Layer::Input> Program::as_input(plan::Slot slot) const {
  int64_t amount = 0;
  if (const auto* shift = std::get_if<plan::Shift>(&step(slot).action)) {
    const plan::Slot operand = step(slot).operands.front();
    if (!shift->amount.is_scalar() || step(operand).shape != step(slot).shape) return std::nullopt;
    amount = shift->amount.values.front();
    slot = operand;
  }
  const auto* read = std::get_if<plan::Read>(&step(slot).action);
  if (read == nullptr || slots_[slot].is_constant) return std::nullopt;
  return Layer::Input{read->value, amount};
}

std::optional<Program::Layer> Program::as_layer() const {
  const plan::Step& last = plan_->steps.back();
  Layer layer{.requantizer = slots_.back().requantizer.get()};
  std::span<const plan::Slot> operands = last.operands;
  if (!std::holds_alternative<plan::Requantize>(last.action) || layer.requantizer == nullptr ||
      operands.empty() || operands.size() > layer.inputs.size()) {
    return std::nullopt;
  }
  const plan::Step& first = step(operands.front());
  Product* const product = slots_[operands.front()].product.get();
  if (operands.size() == 1 && product != nullptr && product->has_weights() &&
      first.operands.size() == 2 && first.shape == last.shape) {
    layer.product = product;
    operands = std::span(first.operands).first(1);
  }
  for (const plan::Slot operand : operands) {
    const std::optional<Layer::Input> input = as_input(operand);
    if (!input) return std::nullopt;
    layer.inputs[layer.input_count++] = *input;
  }
  return layer;
}

View Program::run_layer(const std::vector<View>& values) {
  const auto input = [&](size_t index) {
    View view = values[layer_->inputs[index].value];
    view.encoding.zero_point -= layer_->inputs[index].shift;
    return view;
  };
  const Requantizer* const requantizer = layer_->requantizer;
  if (layer_->product != nullptr) return layer_->product->run(workspace_, input(0), requantizer);
  return layer_->input_count == 1 ? requantizer->run(workspace_, std::array{input(0)})
                                  : requantizer->run(workspace_, std::array{input(0), input(1)});
}

std::vector<Range> Program::operand_ranges(plan::Slot slot) const {
  std::vector<Range> ranges;
  for (const plan::Slot operand : step(slot).operands) ranges.push_back(step(operand).range);
  return ranges;
}

Program::Slot& Program::prepared(plan::Slot slot) {
  Slot& state = slots_[slot];
  if (std::exchange(state.is_prepared, true)) return state;
  if (std::unique_ptr<Contraction> contraction = Contraction::of(*plan_, step(slot))) {
    state.product = std::make_unique<Product>(std::move(contraction), *plan_, step(slot));
  }
  state.max_pool = MaxPool::of(*plan_, step(slot));
  const auto is_only_mine = [&](plan::Slot operand) { return slots_[operand].uses == 1; };
  if (std::ranges::all_of(step(slot).operands, is_only_mine))
    state.tap_sums = TapSums::of(*plan_, step(slot));
  return state;
}

View Program::result_of(plan::Slot slot, bool keep) {
  Slot& state = slots_[slot];
  const plan::Step& source = step(slot);
  state.is_kept |= keep && state.is_constant;
  const bool is_needed_again = --state.uses_left > 0 || state.is_kept;
  if (state.result) {
    return is_needed_again ? *state.result : *std::exchange(state.result, std::nullopt);
  }
  View result =
      state.is_empty
          ? view_of(Tensor(source.type, source.shape))
          : std::visit([&](const auto& action) { return compute(slot, action); }, source.action);
  if (is_needed_again) state.result = result;
  return result;
}

// What goes into a constant is not needed again.
View Program::operand_of(plan::Slot slot, size_t index) {
  return result_of(step(slot).operands[index], !slots_[slot].is_constant);
}

std::vector<View> Program::operands_of(plan::Slot slot) {
  std::vector<View> operands;
  operands.reserve(step(slot).operands.size());
  for (size_t i = 0; i < step(slot).operands.size(); ++i) operands.push_back(operand_of(slot, i));
  return operands;
}

View Program::compute(plan::Slot /*slot*/, const plan::Read& read) {
  const Tensor& constant = graph_.values[read.value].constant;
  return constant ? view_of(constant) : (*values_)[read.value];
}

View Program::compute(plan::Slot /*slot*/, const plan::Constant& constant) {
  return view_of(constant.value);
}

View Program::compute(plan::Slot slot, const plan::Shift& shift) {
  const std::vector<int64_t>& amounts = shift.amount.values;
  View operand = operand_of(slot, 0);
  const auto [low, high] = std::ranges::minmax(amounts);
  if (low == high) {
    operand.encoding.zero_point -= low;
    if (operand.shape == Dims(step(slot).shape)) return operand;
    return operand.broadcast_to(step(slot).shape);
  }
  Slot& state = slots_[slot];
  if (!state.requantizer) {
    const Array<Rational> one(1);
    state.requantizer =
        Requantizer::of_affine({{one, one}}, {operand_ranges(slot).front(), {low, high}},
                               step(slot).shape, step(slot).range);
  }
  // Only read, and only while the plan is alive.
  View addend{.data = reinterpret_cast<std::byte*>(const_cast<int64_t*>(amounts.data())),
              .encoding = {DataType::Int64, 0},
              .shape = shift.amount.shape};
  addend.strides = dense_strides(addend.shape, row_major(addend.rank()));
  return state.requantizer->run(workspace_, std::array{operand, addend});
}

View Program::compute(plan::Slot slot, const plan::Apply& apply) {
  Slot& state = prepared(slot);
  if (state.product) return run_product(slot, nullptr);
  if (state.max_pool) return state.max_pool->run(workspace_, operand_of(slot, 0));
  if (state.tap_sums) {
    const plan::Slot source = state.tap_sums->source();
    slots_[source].uses_left -= static_cast<int>(step(slot).operands.size()) - 1;
    return state.tap_sums->run(workspace_, result_of(source, !state.is_constant));
  }
  const std::vector<View> operands = operands_of(slot);
  if (std::optional<View> result = apply_on_kernels(slot, apply.op, operands)) return *result;
  return apply_generally(slot, operands);
}

View Program::compute(plan::Slot slot, const plan::Requantize& requantize) {
  std::unique_ptr<Requantizer>& requantizer = slots_[slot].requantizer;
  const plan::Step& here = step(slot);
  if (!requantizer) {
    requantizer =
        std::make_unique<Requantizer>(std::shared_ptr<const plan::Requantize>(plan_, &requantize),
                                      operand_ranges(slot), here.shape, here.range);
  }
  if (here.operands.size() == 1) {
    const plan::Slot source = here.operands.front();
    const bool can_fuse = slots_[source].uses == 1 && step(source).shape == here.shape;
    if (can_fuse && prepared(source).product) return run_product(source, requantizer.get());
    const auto* binary = applied<op::Binary>(step(source));
    if (can_fuse && binary != nullptr && binary->kind == op::Binary::Mul) {
      const std::vector<View> factors = operands_of(source);
      if (auto result = requantizer->run_on_product(workspace_, factors)) return *result;
      return requantizer->run(workspace_, std::array{apply_generally(source, factors)});
    }
  }
  return requantizer->run(workspace_, operands_of(slot));
}

View Program::compute(plan::Slot, const plan::Staircase&) {
  throw Unsupported("the engine does not run a staircase, which is for export");
}

View Program::compute(plan::Slot, const plan::Ratio&) {
  throw Unsupported("the engine does not run a ratio, which is for export");
}

View Program::compute(plan::Slot slot, const plan::Table& table) {
  Slot& state = slots_[slot];
  if (!state.lookup) {
    state.lookup =
        std::make_unique<Lookup>(workspace_, step(slot), table.entries, operand_ranges(slot));
  }
  const std::vector<View> operands = operands_of(slot);
  if (table.meaningless) {
    if (!state.guard) {
      state.guard = std::make_unique<Guard>(workspace_, step(slot).shape, table.meaningless,
                                            operand_ranges(slot));
    }
    if (state.guard->is_met(workspace_, operands)) throw MeaningUnknown{};
  }
  return state.lookup->run(workspace_, operands);
}

View Program::compute(plan::Slot slot, const plan::Dequantize& action) {
  return dequantize(workspace_, action.scale, operand_of(slot, 0), step(slot).shape);
}

View Program::compute(plan::Slot /*slot*/, const plan::Decide& /*decide*/) {
  throw std::logic_error("a Decide step belongs to the estimator");
}

View Program::run_product(plan::Slot slot, const Requantizer* requantizer) {
  Product& product = *slots_[slot].product;
  const std::vector<plan::Slot>& operands = step(slot).operands;
  const View input = operand_of(slot, 0);
  if (const std::optional<View> sums = sum_rows(workspace_, step(slot), input)) {
    return requantizer == nullptr ? *sums : requantizer->run(workspace_, {&*sums, 1});
  }
  if (!product.has_weights() && operands.size() == 1) {
    product.set_weights(workspace_, view_of(Tensor::of_integers(DataType::Int8, {}, {1})), true);
  } else if (!product.has_weights()) {
    product.set_weights(workspace_, result_of(operands[1], false), slots_[operands[1]].is_constant);
  }
  return product.run(workspace_, input, requantizer);
}

std::optional<View> Program::apply_on_kernels(plan::Slot slot, const Operator& op,
                                              const std::vector<View>& operands) {
  const plan::Step& here = step(slot);
  if (std::holds_alternative<op::Reshape>(op)) return workspace_.reshape(operands[0], here.shape);
  if (const auto* move = std::get_if<op::Move>(&op)) {
    return move_evenly(workspace_, *move, operands[0], here.shape);
  }
  if (const auto* concat = std::get_if<op::Concat>(&op)) {
    return concatenate(workspace_, here, concat->axis, operands);
  }
  if (const auto* affine = std::get_if<op::Affine>(&op)) {
    std::unique_ptr<Requantizer>& sum = slots_[slot].requantizer;
    if (!sum) sum = Requantizer::of_affine(*affine, operand_ranges(slot), here.shape, here.range);
    return sum->run(workspace_, operands);
  }
  if (std::holds_alternative<op::DynamicParameter>(op) &&
      operands[0].encoding.type == DataType::Float32 && operands[0].size() > 0) {
    const plan::Slot source = here.operands[0];
    const auto extremes =
        carried_.extremes_of(std::get<plan::Read>(step(source).action).value,
                             general_operand(source, operands[0], true), workspace_.isa());
    if (const auto parameter = general::dynamic_parameter(here, extremes))
      return view_of(parameter->codes);
    throw MeaningUnknown{};
  }
  const auto* quantization = std::get_if<op::Quantize>(&op);
  if (quantization != nullptr && can_quantize(*quantization, operands, here.type)) {
    if (std::optional<View> codes = quantize(workspace_, operands, here.type)) return codes;
    throw MeaningUnknown{};
  }
  return std::nullopt;
}

View Program::apply_generally(plan::Slot slot, const std::vector<View>& operands) {
  const plan::Step& here = step(slot);
  std::vector<general::Operand> tensors;
  tensors.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    tensors.push_back(
        general_operand(here.operands[i], operands[i], here.domain == plan::Domain::Stored));
  }
  const std::optional<general::Operand> result = general::apply(here, tensors, workspace_);
  if (!result) throw MeaningUnknown{};
  View view = view_of(result->codes);
  view.encoding.zero_point = result->zero_point;
  return view;
}

general::Operand Program::general_operand(plan::Slot slot, const View& view, bool as_typed) {
  const Encoding encoding = as_typed ? Encoding{step(slot).type, 0} : view.encoding;
  return {workspace_.to_tensor(view, encoding, step(slot).shape), encoding.zero_point};
}

std::vector<plan::Slot> Program::carried_slots() const {
  std::vector<plan::Slot> found;
  for (plan::Slot slot = 0; slot < std::ssize(slots_); ++slot) {
    if (carried_.contains(step(slot).encloses)) found.push_back(slot);
  }
  return found;
}

Program::Result Program::estimate() {
  const auto leaf = [&](plan::Slot slot) {
    return general_operand(slot, result_of(slot, false), false);
  };
  if (constant_leaves_.empty()) {
    std::vector<general::Operand> constants(slots_.size());
    for (const plan::Slot slot : leaves_) {
      if (slots_[slot].is_constant) constants[slot] = leaf(slot);
    }
    constant_leaves_ = std::move(constants);
    lines_ = NormalizingLines::of(*plan_, constant_leaves_);
  }
  if (lines_) return {lines_->requantizer->run(workspace_, std::array{result_of(lines_->input)})};
  if (std::vector<plan::Slot> now = carried_slots(); !estimator_ || now != carried_slots_) {
    carried_slots_ = std::move(now);
    estimator_ =
        std::make_unique<general::Estimator>(*plan_, constant_leaves_, carried_, workspace_);
  }
  std::vector<general::Operand> leaves = constant_leaves_;
  for (const plan::Slot slot : leaves_) {
    if (!slots_[slot].is_constant && estimator_->needs(slot)) leaves[slot] = leaf(slot);
  }
  std::optional<general::Estimator::Result> result = estimator_->run(leaves);
  if (!result) throw MeaningUnknown{};
  return {view_of(result->output), std::move(result->close_calls)};
}

}  // namespace exactq::engine
