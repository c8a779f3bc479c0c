#include "rewriter/lowering/requantize.hpp"

#include "rewriter/lowering/short_product.hpp"
#include "rewriter/plan/estimate.hpp"

namespace exactq::rewriter {
namespace {

// The slot that already holds the codes but for their zero point, if there is one.
std::optional<Slot> shifted_codes(PlanBuilder& steps, const Form& form, const Grid& grid,
                                  const Shape& shape) {
  if (form.terms.size() != 1 || !is_everywhere(form.offset, 0)) return std::nullopt;
  const Term& term = form.terms[0];
  if (!grid.is_scalar() || !term.scale.is_scalar() || steps[term.slot].shape != shape) {
    return std::nullopt;
  }
  const GridChannel& channel = grid.values[0];
  if (term.scale.values[0] * channel.factor != 1 ||
      !channel.clamp.contains(steps.range(term.slot) + exactly(channel.zero_point))) {
    return std::nullopt;
  }
  return steps.shift(term.slot, Array(channel.zero_point));
}

}  // namespace

Slot requantize(PlanBuilder& steps, const Form& form, const Grid& grid, const Shape& shape) {
  const std::optional<Slot> codes = shifted_codes(steps, form, grid, shape);
  return codes ? *codes : add_requantize(steps, form, grid, shape);
}

Slot add_requantize(PlanBuilder& steps, const Form& form, const Grid& grid, const Shape& shape) {
  Shape channels = broadcast(grid.shape, form.offset.shape).value();
  std::vector<Range> ranges;
  for (const Term& term : form.terms) {
    channels = broadcast(channels, term.scale.shape).value();
    ranges.push_back(steps.range(term.slot));
  }
  check_field_size(channels);

  plan::Requantize action;
  action.channels.shape = channels;
  action.channels.values.resize(element_count(channels));
  for (int64_t i = 0; i < element_count(channels); ++i) {
    const GridChannel& target = grid.at(i, channels);
    plan::Requantize::Channel& channel = action.channels.values[i];
    channel.scales.reserve(form.terms.size());
    for (const Term& term : form.terms) {
      set_to_product(channel.scales.emplace_back(), term.scale.at(i, channels), target.factor);
    }
    set_to_product(channel.offset, form.offset.at(i, channels), target.factor);
    channel.zero_point = target.zero_point;
    channel.clamp = target.clamp;
  }
  plan::fill_estimates(action, ranges);
  return steps.add({.action = std::move(action),
                    .operands = form.slots(),
                    .shape = shape,
                    .range = range_of_codes(grid)});
}

}  // namespace exactq::rewriter
