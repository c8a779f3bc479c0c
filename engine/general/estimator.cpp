#include <array>
#include <cmath>
#include <mutex>

#include "engine/general/code_rows.hpp"
#include "engine/general/general.hpp"
#include "engine/general/ranking.hpp"
#include "engine/general/signed_zeros.hpp"
#include "engine/general/translate.hpp"
#include "engine/general/wide_rows.hpp"

namespace exactq::engine::general {
namespace {

using Id = Formula::Id;

template <class T>
Tensor tensor_of(const Array<T>& array) {
  return Tensor::of_reals(DataType::Float64, array.shape,
                          {array.values.begin(), array.values.end()});
}

// A plan's last step, if it is TopK's or Pool's indices.
const Operator* ranking_of(const plan::Step& last) {
  const auto* apply = std::get_if<plan::Apply>(&last.action);
  return apply != nullptr && !std::holds_alternative<op::Binary>(apply->op) ? &apply->op : nullptr;
}

}  // namespace

struct Estimator::State {
  State(const plan::Plan& plan, const std::vector<Operand>& constants, Carried& carried, Isa isa)
      : kernels(real::kernels_for(isa)),
        formula(kernels),
        type(plan.steps.back().type),
        shape(plan.steps.back().shape),
        zeros(plan),
        wide(WideRows::match(plan, constants, carried, kernels)) {
    const plan::Step& last = plan.steps.back();
    std::vector<Id> ids(plan.steps.size(), -1);
    const auto operands_of = [&](const std::vector<plan::Slot>& slots) {
      std::vector<Id> operands;
      operands.reserve(slots.size());
      for (const plan::Slot slot : slots) {
        if (ids[slot] < 0) ids[slot] = leaf(slot, constants[slot], plan.steps[slot].shape);
        operands.push_back(ids[slot]);
      }
      return operands;
    };
    const auto translated = [&](const plan::Step& step) {
      return translate(std::get<plan::Apply>(step.action).op, operands_of(step.operands),
                       step.shape, formula);
    };
    for (plan::Slot slot = 0; slot + 1 < std::ssize(plan.steps); ++slot) {
      const plan::Step& step = plan.steps[slot];
      if (step.domain != plan::Domain::Enclosure || (wide && wide->replaces(slot))) continue;
      const auto run_wide = [this](const std::vector<Enclosure>& in) { return wide->run(in); };
      ids[slot] = wide && slot == wide->result()
                      ? formula.add_varying(run_wide, operands_of(wide->inputs()), step.shape)
                      : translated(step);
    }

    if (const auto* decide = std::get_if<plan::Decide>(&last.action)) {
      const Id value = operands_of(last.operands).front();
      if (!wide) rows = CodeRows::match(plan, ids, formula);
      finish(value, is_float(type) ? plan::Decide{Array(1.0), Array(int64_t{0})} : *decide);
    } else if (const Operator* op = ranking_of(last)) {
      ranking = *op;
      finish(operands_of(last.operands).front(), {Array(1.0), Array(int64_t{0})});
    } else {
      finish(translated(last), {Array(1.0), Array(int64_t{0})});
    }
  }

  Id leaf(plan::Slot slot, const Operand& constant, const Shape& sizes) {
    return constant.codes ? formula.constant(enclose(constant, kernels), sizes)
                          : formula.add(Formula::Input{slot}, {}, sizes);
  }

  // The formula's result is the value in steps of the output, and its companion the zero point.
  void finish(Id value, const plan::Decide& decide) {
    const auto constant = [&](const Tensor& values, bool is_valid) {
      return formula.constant(is_valid ? enclose({values}, kernels) : std::nullopt, values.shape());
    };
    const Array<double>& scale = decide.scale;
    if (!scale.is_scalar() || scale.values[0] != 1) {
      const bool is_valid =
          std::ranges::all_of(scale.values, [](double x) { return x != 0 && std::isfinite(x); });
      value = formula.add(real::Binary::Div, {value, constant(tensor_of(scale), is_valid)}, shape);
    }
    formula.finish(value, constant(tensor_of(decide.zero_point), true));
  }

  std::optional<Result> rank(const std::vector<Operand>& slots) const {
    const std::optional<Enclosure> x = formula.evaluate(slots);
    if (!x || element_count(shape) == 0) return std::nullopt;
    const auto* top = std::get_if<op::TopK>(&*ranking);
    std::optional<Result> result =
        top != nullptr
            ? top_indices(*top, x->low, x->high, shape, kernels)
            : pool_indices(std::get<op::Pool>(*ranking), x->low, x->high, shape, kernels);
    if (result) result->output = recode({result->output}, type, 0, kernels);
    return result;
  }

  // Rounds one chunk. Returns how many of its elements are open, or nothing if one would wrap.
  std::optional<int64_t> round(real::Intervals x, real::Values<double> zero_point, double* out,
                               int32_t* open, int64_t count) const {
    if (is_float(type)) {
      const real::Format format = format_for_kernels(type);
      return kernels.intervals.decide_floats(x, type == DataType::Float64 ? nullptr : &format, out,
                                             open, count);
    }
    const Range range = range_of(type);
    real::Bounds<double> limits{std::max(static_cast<double>(range.low), -kDoubleIntegers / 2),
                                std::min(static_cast<double>(range.high), kDoubleIntegers / 2)};
    // Only the types that Quantize gives saturate. For the others, one step more shows an overflow.
    const bool saturates = bit_width(type) <= 16;
    const double spare = saturates ? 0 : 1;
    const int64_t open_count = kernels.intervals.decide_integers(
        x, zero_point, {limits.low - spare, limits.high + spare}, out, open, count);
    if (saturates) return open_count;
    const auto [low, high] = kernels.doubles.extremes(out, count);
    return low >= limits.low && high <= limits.high ? std::optional(open_count) : std::nullopt;
  }

  std::optional<Result> decide(const std::vector<Operand>& slots) const {
    if (is_float(type) && bit_width(type) < 16) return std::nullopt;
    Operand output{Tensor(type, shape)};
    const Writer<double> writer(output, kernels);
    std::vector<int64_t> close_calls;
    std::mutex mutex;
    const auto sink = [&](int64_t begin, int64_t count, real::Intervals x,
                          real::Intervals zero_point) {
      alignas(64) std::array<double, Formula::kChunk> rounded;
      std::array<int32_t, Formula::kChunk> open;
      const auto open_count = round(x, zero_point.low, rounded.data(), open.data(), count);
      if (!open_count) return false;
      writer.write(begin, count, rounded.data());
      if (*open_count > 0) {
        const std::scoped_lock lock(mutex);
        for (int64_t i = 0; i < *open_count; ++i) close_calls.push_back(begin + open[i]);
      }
      return true;
    };
    if (!formula.stream(slots, std::cref(sink))) return std::nullopt;
    std::ranges::sort(close_calls);
    return Result{std::move(output.codes), std::move(close_calls)};
  }

  const real::Kernels& kernels;
  Formula formula;
  DataType type;
  Shape shape;
  SignedZeros zeros;
  std::optional<WideRows> wide;
  std::optional<Operator> ranking;
  std::optional<CodeRows> rows;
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
                     Carried& carried, Isa isa)
    : state_(std::make_unique<State>(plan, constants, carried, isa)) {}

Estimator::~Estimator() = default;

bool Estimator::needs(plan::Slot leaf) const {
  return !state_->wide || !state_->wide->replaces(leaf) || state_->zeros.watches(leaf);
}

std::optional<Estimator::Result> Estimator::run(const std::vector<Operand>& slots) {
  if (state_->zeros.is_divisor(slots)) return std::nullopt;
  if (state_->ranking) return state_->rank(slots);
  // The row kernels leave every exact tie open. If those are many, intervals do better.
  constexpr int64_t kElementsPerCloseCall = 10000;
  std::optional<Result> quick = state_->rows ? state_->rows->run(slots) : std::nullopt;
  if (quick && std::ssize(quick->close_calls) * kElementsPerCloseCall <= quick->output.size()) {
    return quick;
  }
  std::optional<Result> result = state_->decide(slots);
  if (result) state_->zeros.correct(slots, *result);
  return result;
}

}  // namespace exactq::engine::general
