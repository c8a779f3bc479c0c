#include "rewriter/lowering/products.hpp"

#include <algorithm>
#include <cmath>

#include "rewriter/lowering/factoring.hpp"
#include "rewriter/lowering/requantize.hpp"

namespace exactq::rewriter {
namespace {

int64_t largest_magnitude(const PlanBuilder& steps, const Form& form) {
  int64_t largest = 1;
  for (const Term& term : form.terms)
    largest = std::max(largest, steps.range(term.slot).magnitude());
  return largest;
}

// The largest sum of magnitudes along the summed axes, if the slot is a constant of the graph.
std::optional<int64_t> largest_weight_sum(const Site& site, Slot slot, const Factor& factor) {
  const auto* read = std::get_if<plan::Read>(&site.steps[slot].action);
  if (read == nullptr || !site.lowering.graph.values[read->value].constant) return std::nullopt;
  const Tensor& weights = site.lowering.graph.values[read->value].constant;
  Shape kept = factor.shape;
  for (const int axis : factor.summed_axes) kept[axis] = 1;
  std::vector<int64_t> sums(element_count(kept));
  for (int64_t i = 0; i < weights.size(); ++i) {
    sums[broadcast_index(i, kept, factor.shape)] += std::abs(weights.integer_at(i));
  }
  return std::ranges::max(sums);
}

// The types alone usually show that int32 is enough. If they do not, the weights may.
Range accumulator_range(const Site& site, Slot a, Slot b, const Factor& weights, int64_t depth) {
  const Range by_types = site.steps.range(a) * site.steps.range(b) * Range{0, depth};
  if (range_of(DataType::Int32).contains(by_types)) return by_types;
  const std::optional<int64_t> sum = largest_weight_sum(site, b, weights);
  if (!sum) return by_types;
  const Range by_weights = site.steps.range(a) * Range{-*sum, *sum};
  return {std::max(by_types.low, by_weights.low), std::min(by_types.high, by_weights.high)};
}

// The form with its terms summed in one short integer, if they have a common unit that allows it.
// The square of codes less their mean is then one product and not four.
Form as_one_term(const Site& site, const Form& form) {
  constexpr int64_t kShort = 1 << 22;
  const auto has_one_scale = [](const Term& term) { return term.scale.is_scalar(); };
  if (site.lowering.goal != Goal::Speed || !std::ranges::all_of(form.terms, has_one_scale))
    return form;
  try {
    Form merged = ordered_term(site.steps, {form.terms}, site.shape(), {});
    merged.offset = form.offset;
    return site.steps.range(merged.terms[0].slot).magnitude() <= kShort ? merged : form;
  } catch (const Outgrown&) {
    return form;
  }
}

}  // namespace

Form multiply(const Site& site, const Form& left_factor, const Form& right_factor) {
  const bool multiplies_out = left_factor.terms.size() > 1 && right_factor.terms.size() > 1;
  const Form a = site.stated(multiplies_out ? as_one_term(site, left_factor) : left_factor);
  const Form b = site.stated(multiplies_out ? as_one_term(site, right_factor) : right_factor);
  if (b.is_constant()) return a * b.offset;
  if (a.is_constant()) return b * a.offset;
  Form product;
  if (!is_everywhere(b.offset, 0)) product = a * b.offset;
  if (!is_everywhere(a.offset, 0)) product = std::move(product) + Form{b.terms} * a.offset;
  for (const Term& left : a.terms) {
    for (const Term& right : b.terms) {
      const Slot slot = site.steps.integer(
          op::Binary{op::Binary::Mul}, {left.slot, right.slot},
          broadcast(site.steps[left.slot].shape, site.steps[right.slot].shape).value(),
          site.steps.range(left.slot) * site.steps.range(right.slot));
      product = std::move(product) + Form{{{left.scale * right.scale, slot}}};
    }
  }
  return product;
}

Form is_positive(const Site& site, const Form& form) {
  // The tie at 1/2 rounds down to even, so round(v + 1/2) is 1 or more just where v is above zero.
  // Any positive unit would do; the largest scale keeps the estimate's margin narrow.
  Array<Rational> largest;
  for (const Term& term : form.terms) {
    const auto larger = [](const Rational& a, const Rational& b) {
      return std::max<Rational>(a, abs(b));
    };
    largest = map_fields<Rational>(larger, largest, term.scale);
  }
  std::ranges::replace(largest.values, Rational(0), Rational(1));
  Field unit(std::move(largest));
  // On a far larger unit, a sum of bytes meets no tie but that one, and so few close calls.
  if (site.lowering.goal == Goal::Speed && largest_magnitude(site.steps, form) <= 255)
    unit = unit * Field(1024);
  const Form raised = form * reciprocal(unit) + Form::constant(Field(Rational(1, 2)));
  const Slot mask =
      add_requantize(site.steps, raised, Grid(GridChannel{1, 0, {0, 1}}), site.shape());
  site.stated(Form::of(mask) * unit);
  return Form::of(mask);
}

MaybeForm positive_part(const Site& site, const Form& form) {
  if (form.terms.size() == 1 && is_everywhere(form.offset, 0)) {
    const Term term = site.stated(ordered_term(site.steps, form, site.shape(), {})).terms[0];
    const Range range{0, std::max<int64_t>(site.steps.range(term.slot).high, 0)};
    const Slot slot =
        site.steps.integer(op::Unary{op::Unary::Relu}, {term.slot}, site.shape(), range);
    return Form{{{term.scale, slot}}};
  }
  if (site.lowering.goal == Goal::Speed) return std::nullopt;
  site.stated(form);
  return multiply(site, is_positive(site, form), form);
}

Form contract(const Site& site, const Operator& op, const Factor& a, const Factor& b,
              int64_t depth) {
  PlanBuilder& steps = site.steps;
  // The two operands share the bits that the sum leaves.
  const int64_t room = plan::kIntegerLimit / depth;
  int64_t share_of_b = largest_magnitude(steps, b.form);
  if (needs_factoring(b.form, b.summed_axes, b.shape.size())) {
    share_of_b = std::max(share_of_b, static_cast<int64_t>(std::sqrt(room)));
  }
  const Form left =
      site.stated(uniform_terms(steps, a.form, a.shape, a.summed_axes, room / share_of_b));
  const Form right = site.stated(
      uniform_terms(steps, b.form, b.shape, b.summed_axes, room / largest_magnitude(steps, left)));

  Form sum;
  for (const Term& x : left.terms) {
    for (const Term& w : right.terms) {
      const Slot slot = steps.integer(op, {x.slot, w.slot}, site.shape(),
                                      accumulator_range(site, x.slot, w.slot, b, depth));
      sum = std::move(sum) + Form{{{a.to_output(x.scale) * b.to_output(w.scale), slot}}};
    }
  }
  return sum;
}

}  // namespace exactq::rewriter
