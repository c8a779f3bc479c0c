#include <algorithm>

#include "rewriter/lowering/factoring.hpp"
#include "rewriter/lowering/field_movement.hpp"
#include "rewriter/rules/movement.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {

bool fills(const op::Move& move) {
  return std::ranges::any_of(move.offsets, [](const std::vector<int64_t>& table) {
    return std::ranges::count(table, op::Move::kFill) != 0;
  });
}

Form spelled_out(const Site& site, const Form& form, const Shape& shape) {
  return site.stated(uniform_form(site.steps, form, shape, {}, plan::kIntegerLimit));
}

Form move_form(const Site& site, const op::Move& move, const Form& form, const Shape& from,
               const Shape& to) {
  const bool has_fill = fills(move);
  Form result;
  for (const Term& term : form.terms) {
    const Range range = site.steps.range(term.slot);
    const Slot slot = site.steps.integer(move, {term.slot}, to, has_fill ? hull(range, {}) : range);
    result.terms.push_back({moved(term.scale, move, from, to), slot});
  }
  if (!is_everywhere(form.offset, 0)) {
    result.offset = moved(form.offset, move, from, to) * taken_by(move, to);
  }
  return result;
}

MaybeForm rule(const op::Move& move, const Site& site) {
  const MaybeForm fill = site.input_count() > 1 ? site.folded_form(1) : Form();
  if (!fill || !site.form(0)) return std::nullopt;
  const Shape& from = site.input_shape(0);
  Form result = move_form(site, move, spelled_out(site, *site.form(0), from), from, site.shape());
  if (fill->is_constant() && is_everywhere(fill->offset, 0)) return result;
  return std::move(result) + *fill * (Field(1) + -taken_by(move, site.shape()));
}

Form reshape_form(const Site& site, const Form& form, const Shape& from, const Shape& to) {
  Form result = spelled_out(site, form, from);
  for (Term& term : result.terms) {
    term.scale = reshaped(term.scale, from, to);
    term.slot = site.steps.integer(op::Reshape{}, {term.slot}, to, site.steps.range(term.slot));
  }
  result.offset = reshaped(result.offset, from, to);
  return result;
}

MaybeForm rule(const op::Reshape&, const Site& site) {
  if (!site.form(0)) return std::nullopt;
  return reshape_form(site, *site.form(0), site.input_shape(0), site.shape());
}

MaybeForm rule(const op::Gather& gather, const Site& site) {
  // A constant has no integers to gather, and only those would check the indices.
  if (!site.form(0) || site.form(0)->is_constant()) return std::nullopt;
  const Shape& from = site.input_shape(0);
  Form form = site.stated(
      uniform_form(site.steps, *site.form(0), from, {gather.axis}, plan::kIntegerLimit));
  const auto follow = [&](Field& field) {
    if (field.is_scalar()) return;
    field.shape = with_rank(field.shape, from.size());
    field.shape.insert(field.shape.erase(field.shape.begin() + gather.axis),
                       site.input_shape(1).size(), 1);
  };
  const Slot indices = site.steps.read(site.node.inputs[1]);
  for (Term& term : form.terms) {
    follow(term.scale);
    term.slot =
        site.steps.integer(gather, {term.slot, indices}, site.shape(), site.steps.range(term.slot));
  }
  follow(form.offset);
  return form;
}

}  // namespace exactq::rewriter
