#include <algorithm>

#include "rewriter/rules/movement.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {
namespace {

// The inputs' fields side by side.
Field joined(const Site& site, int axis, const std::vector<Field>& fields) {
  const size_t rank = site.shape().size();
  Shape shape(rank, 1);
  for (const Field& field : fields) {
    Shape across = with_rank(field.shape, rank);
    across[axis] = 1;
    shape = broadcast(shape, across).value();
  }
  shape[axis] = site.shape()[axis];
  check_field_size(shape);

  std::vector<Rational> values;
  const AxisSplit split = split_at(shape, axis);
  for (int64_t row = 0; row < split.outer; ++row) {
    for (size_t input = 0; input < fields.size(); ++input) {
      Shape part = shape;
      part[axis] = site.input_shape(input)[axis];
      const int64_t count = part[axis] * split.inner;
      for (int64_t i = 0; i < count; ++i) values.push_back(fields[input].at(row * count + i, part));
    }
  }
  return compacted(Array(std::move(shape), std::move(values)));
}

}  // namespace

// Joins the first terms of all inputs, then the second terms, and so on.
MaybeForm rule(const op::Concat& concat, const Site& site) {
  std::vector<Form> parts;
  size_t term_count = 0;
  for (size_t i = 0; i < site.input_count(); ++i) {
    const MaybeForm form = element_count(site.input_shape(i)) == 0 ? Form() : site.form(i);
    if (!form) return std::nullopt;
    parts.push_back(spelled_out(site, *form, site.input_shape(i)));
    term_count = std::max(term_count, parts.back().terms.size());
  }

  Form result;
  for (size_t position = 0; position < term_count; ++position) {
    std::vector<Field> scales;
    std::vector<Slot> slots;
    for (size_t i = 0; i < parts.size(); ++i) {
      const Term term = position < parts[i].terms.size()
                            ? parts[i].terms[position]
                            : Term{Field(), site.steps.whole_sum({}, site.input_shape(i))};
      scales.push_back(term.scale);
      slots.push_back(term.slot);
    }
    Range range = site.steps.range(slots[0]);
    for (const Slot slot : slots) range = hull(range, site.steps.range(slot));
    result.terms.push_back({joined(site, concat.axis, scales),
                            site.steps.integer(concat, slots, site.shape(), range)});
  }
  std::vector<Field> offsets;
  for (const Form& part : parts) offsets.push_back(part.offset);
  result.offset = joined(site, concat.axis, offsets);
  return result;
}

}  // namespace exactq::rewriter
