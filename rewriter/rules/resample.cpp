#include <algorithm>

#include "rewriter/lowering/factoring.hpp"
#include "rewriter/lowering/field_movement.hpp"
#include "rewriter/rules/movement.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {
namespace {

// The sum, over the n-th taps, of the form moved to each and weighted.
Form weighted_sum(const Site& site, const op::Resample::Axis& along, const Form& form,
                  const Shape& from, const Shape& to) {
  size_t tap_count = 0;
  for (const auto& taps : along.taps) tap_count = std::max(tap_count, taps.size());
  Form sum;
  for (size_t n = 0; n < tap_count; ++n) {
    std::vector<int64_t> sources;
    std::vector<Rational> weights;
    for (const auto& taps : along.taps) {
      sources.push_back(n < taps.size() ? taps[n].source : 0);
      weights.push_back(n < taps.size() ? taps[n].weight : Rational(0));
    }
    sum = std::move(sum) + move_form(site, move_along(from, along.axis, sources), form, from, to) *
                               field_along(std::move(weights), along.axis, to.size());
  }
  return sum;
}

// Weights with a common denominator add up in one integer, which keeps the next axis cheap.
Form merged(const Site& site, const Form& form, const Shape& shape, int axis) {
  try {
    return ordered_form(site.steps, form, shape, {axis});
  } catch (const Outgrown&) {
    return form;
  }
}

}  // namespace

MaybeForm rule(const op::Resample& resample, const Site& site) {
  const MaybeForm fill = site.input_count() > 1 ? site.folded_form(1) : Form();
  if (!fill || !site.form(0)) return std::nullopt;
  Shape from = site.input_shape(0);
  Form form = spelled_out(site, *site.form(0), from);
  Field inside(1);
  for (const op::Resample::Axis& along : resample.axes) {
    Shape to = from;
    to[along.axis] = std::ssize(along.taps);
    form = spelled_out(site,
                       merged(site, weighted_sum(site, along, form, from, to), to, along.axis), to);
    std::vector<Rational> has_taps;
    for (const auto& taps : along.taps) has_taps.emplace_back(taps.empty() ? 0 : 1);
    inside = inside * field_along(std::move(has_taps), along.axis, to.size());
    from = std::move(to);
  }
  return std::move(form) + *fill * (Field(1) + -inside);
}

}  // namespace exactq::rewriter
