#include <algorithm>

#include "prover/bounds/bounds.hpp"

namespace exactq::prover {
namespace {

Exacts side_by_side(const Site& site, int axis, const std::vector<Exacts>& parts) {
  const AxisSplit whole = split_at(site.shape(), axis);
  std::vector<Rational> choices;
  std::vector<int64_t> first_choice;
  std::vector<std::pair<size_t, int64_t>> origin;  // Of each position on the axis.
  for (size_t input = 0; input < parts.size(); ++input) {
    require(fits(parts[input].shape, site.input_shape(input)),
            "a coefficient does not fit its tensor");
    first_choice.push_back(std::ssize(choices));
    choices.insert(choices.end(), parts[input].values.begin(), parts[input].values.end());
    for (int64_t i = 0; i < site.input_shape(input)[axis]; ++i) origin.emplace_back(input, i);
  }
  return chosen(choices, site.shape(), [&](int64_t index) {
    const auto [input, position] = origin[index / whole.inner % whole.length];
    const Shape& from = site.input_shape(input);
    const int64_t row = index / whole.inner / whole.length;
    const int64_t source = (row * from[axis] + position) * whole.inner + index % whole.inner;
    return first_choice[input] + broadcast_index(source, parts[input].shape, from);
  });
}

}  // namespace

Sum derive(const op::Concat& concat, const Site& site) {
  std::vector<Sum> inputs;
  std::vector<Exacts> constants;
  size_t most_terms = 0;
  for (size_t i = 0; i < site.input_count(); ++i) {
    const Shape& from = site.input_shape(i);
    inputs.push_back(site.operand(element_count(from) == 0 ? Sum() : site.sum(i), from));
    constants.push_back(inputs.back().constant);
    most_terms = std::max(most_terms, inputs.back().terms.size());
  }

  Sum result = Sum::fixed(side_by_side(site, concat.axis, constants));
  for (size_t n = 0; n < most_terms; ++n) {
    std::vector<Slot> slots;
    std::vector<Exacts> scales;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool has_term = n < inputs[i].terms.size();
      slots.push_back(has_term ? inputs[i].terms[n].first
                               : site.derivation.integer(op::Affine{}, {}, site.input_shape(i)));
      scales.push_back(has_term ? inputs[i].terms[n].second : Exacts());
    }
    result.add(site.derivation.integer(concat, slots, site.shape()),
               side_by_side(site, concat.axis, scales));
  }
  return result;
}

}  // namespace exactq::prover
