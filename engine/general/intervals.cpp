#include "engine/general/intervals.hpp"

#include <array>
#include <cmath>

#include "engine/general/ranking.hpp"
#include "engine/general/translate.hpp"

namespace exactq::engine::general {
namespace {

using plan::Slot;
using Result = Estimator::Result;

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

IntervalPlan::IntervalPlan(const Decision& decision, const WideRows* wide, WeightProducts& products,
                           const Resources& resources)
    : resources_(resources), formula_(resources.kernels), ids_(decision.plan.steps.size(), -1) {
  const std::vector<plan::Step>& steps = decision.plan.steps;
  const plan::Step& last = steps.back();
  const auto* decide = std::get_if<plan::Decide>(&last.action);
  const auto end = decide != nullptr ? decision.slot + 1 : static_cast<Slot>(steps.size()) - 1;
  type_ = last.type;
  shape_ = decide != nullptr ? steps[decision.slot].shape : last.shape;

  const auto is_wide = [&](Slot slot) { return wide != nullptr && slot == wide->result(); };
  const auto sources_of = [&](Slot slot) {
    if (is_wide(slot)) return wide->inputs();
    const WeightProduct* product = products.at(slot);
    return product != nullptr ? std::vector{product->left()} : steps[slot].operands;
  };
  // A step that nothing uses is computed all the same, since it may have no meaning.
  is_read_.assign(steps.size(), true);
  for (const plan::Step& user : steps) {
    for (const Slot operand : user.operands) is_read_[operand] = false;
  }
  for (auto slot = static_cast<Slot>(steps.size()) - 1; slot >= 0; --slot) {
    if (!is_read_[slot]) continue;
    for (const Slot source : sources_of(slot)) is_read_[source] = true;
  }

  const auto ids_of = [&](const std::vector<Slot>& slots) {
    std::vector<Id> found;
    found.reserve(slots.size());
    for (const Slot slot : slots) {
      const Operand& constant = decision.constants[slot];
      if (ids_[slot] < 0) {
        ids_[slot] = constant.codes ? formula_.constant(enclose(constant, resources.kernels),
                                                        steps[slot].shape)
                                    : formula_.add(Formula::Input{slot}, {}, steps[slot].shape);
      }
      found.push_back(ids_[slot]);
    }
    return found;
  };
  const auto translated = [&](Slot slot) {
    const plan::Step& step = steps[slot];
    std::vector<Id> sources = ids_of(sources_of(slot));
    if (is_wide(slot)) {
      const auto run_wide = [wide](const std::vector<Enclosure>& in) { return wide->enclose(in); };
      return formula_.add_varying(run_wide, std::move(sources), step.shape);
    }
    if (const WeightProduct* product = products.at(slot)) {
      const auto multiply = [product](const std::vector<Enclosure>& in) {
        return product->enclose(in[0].low);
      };
      return formula_.add(Formula::Whole(multiply), std::move(sources), step.shape);
    }
    return translate(std::get<plan::Apply>(step.action).op, sources, step.shape, formula_);
  };
  for (Slot slot = 0; slot < end; ++slot) {
    if (steps[slot].domain == plan::Domain::Enclosure && is_read_[slot])
      ids_[slot] = translated(slot);
  }

  ranking_ = ranking_of(last);
  if (decide != nullptr && type_ == DataType::Float32 && is_wide(decision.slot))
    rounds_itself_ = wide;
  const bool compares = decide == nullptr && ranking_ == nullptr;
  finish(compares ? translated(end) : ids_of({decision.slot}).front(),
         decide != nullptr && !is_float(type_) ? *decide
                                               : plan::Decide{Array(1.0), Array(int64_t{0})});
}

const Enclosure* IntervalPlan::value_of(Slot slot) const {
  return ids_[slot] < 0 ? nullptr : formula_.value_of(ids_[slot]);
}

std::optional<Result> IntervalPlan::run(const std::vector<Operand>& slots) const {
  if (ranking_ != nullptr) return rank(slots);
  if (rounds_itself_ == nullptr) return decide(slots);
  const auto inputs = formula_.evaluate_operands(slots);
  return inputs ? rounds_itself_->round(*inputs) : std::nullopt;
}

// The formula's result is the value in steps of the output, and its companion the zero point.
void IntervalPlan::finish(Id value, const plan::Decide& decide) {
  const auto constant = [&](const Tensor& values, bool is_valid) {
    return formula_.constant(is_valid ? enclose({values}, resources_.kernels) : std::nullopt,
                             values.shape());
  };
  const Array<double>& scale = decide.scale;
  if (!scale.is_scalar() || scale.values[0] != 1) {
    const bool is_valid =
        std::ranges::all_of(scale.values, [](double x) { return x != 0 && std::isfinite(x); });
    value = formula_.add(real::Binary::Div, {value, constant(tensor_of(scale), is_valid)}, shape_);
  }
  formula_.finish(value, constant(tensor_of(decide.zero_point), true));
}

std::optional<Result> IntervalPlan::rank(const std::vector<Operand>& slots) const {
  const std::optional<Enclosure> x = formula_.evaluate(slots);
  if (!x || element_count(shape_) == 0) return std::nullopt;
  const auto* top = std::get_if<op::TopK>(ranking_);
  std::optional<Result> result =
      top != nullptr ? top_indices(*top, x->low, x->high, shape_, resources_.kernels)
                     : pool_indices(std::get<op::Pool>(*ranking_), x->low, x->high, shape_,
                                    resources_.kernels);
  if (result) result->output = recode({result->output}, type_, 0, resources_.kernels);
  return result;
}

// Rounds one chunk. Returns how many of its elements are open, or nothing if one would wrap.
std::optional<int64_t> IntervalPlan::round(real::Intervals x, real::Values<double> zero_point,
                                           double* out, int32_t* open, int64_t count) const {
  if (is_float(type_)) {
    const real::Format format = format_for_kernels(type_);
    return resources_.kernels.intervals.decide_floats(
        x, type_ == DataType::Float64 ? nullptr : &format, out, open, count);
  }
  const Range range = range_of(type_);
  real::Bounds<double> limits{std::max(static_cast<double>(range.low), -kDoubleIntegers / 2),
                              std::min(static_cast<double>(range.high), kDoubleIntegers / 2)};
  // Only the types that Quantize gives saturate. For the others, one step more shows an overflow.
  const bool saturates = bit_width(type_) <= 16;
  const double spare = saturates ? 0 : 1;
  const int64_t open_count = resources_.kernels.intervals.decide_integers(
      x, zero_point, {limits.low - spare, limits.high + spare}, out, open, count);
  if (saturates) return open_count;
  const auto [low, high] = resources_.kernels.doubles.extremes(out, count);
  return low >= limits.low && high <= limits.high ? std::optional(open_count) : std::nullopt;
}

std::optional<Result> IntervalPlan::decide(const std::vector<Operand>& slots) const {
  if (is_float(type_) && bit_width(type_) < 16) return std::nullopt;
  Operand output{resources_.allocate(type_, shape_)};
  const Writer<double> writer(output, resources_.kernels);
  CloseCalls close_calls;
  const auto sink = [&](int64_t begin, int64_t count, real::Intervals x,
                        real::Intervals zero_point) {
    alignas(64) std::array<double, Formula::kChunk> rounded;
    std::array<int32_t, Formula::kChunk> open;
    const auto open_count = round(x, zero_point.low, rounded.data(), open.data(), count);
    if (!open_count) return false;
    writer.write(begin, count, rounded.data());
    for (int64_t i = 0; i < *open_count; ++i) close_calls.add(begin + open[i]);
    return true;
  };
  if (!formula_.stream(slots, std::cref(sink))) return std::nullopt;
  return Result{std::move(output.codes), std::move(close_calls).ascending()};
}

}  // namespace exactq::engine::general
