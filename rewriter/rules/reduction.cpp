#include "rewriter/rules/reduction.hpp"

#include "rewriter/lowering/factoring.hpp"
#include "rewriter/rules/rules.hpp"

namespace exactq::rewriter {
namespace {

Form ordered_input(const Site& site, const std::vector<int>& axes) {
  return site.stated(ordered_form(site.steps, *site.form(0), site.input_shape(0), axes));
}

}  // namespace

Form summed(const Site& site, const Operator& sum, const std::vector<int>& axes, int64_t depth,
            const Field& counts) {
  Form form = site.stated(uniform_form(site.steps, *site.form(0), site.input_shape(0), axes,
                                       plan::kIntegerLimit / depth));
  for (Term& term : form.terms) {
    const Range range = site.steps.range(term.slot) * Range{0, depth};
    term.slot = site.steps.integer(sum, {term.slot}, site.shape(), range);
  }
  form.offset = form.offset * counts;
  return form;
}

Form picked(const Site& site, const std::vector<int>& axes) {
  Form form = ordered_input(site, axes);
  Slot& slot = form.terms[0].slot;
  slot = site.steps.integer(site.node.op, {slot}, site.shape(), site.steps.range(slot));
  return form;
}

Form located(const Site& site, const std::vector<int>& axes, int64_t limit) {
  const Slot slot = ordered_input(site, axes).terms[0].slot;
  return Form::of(site.steps.integer(site.node.op, {slot}, site.shape(), {0, limit - 1}));
}

bool picks_by_order(const Graph& graph, const Node& node) {
  if (const auto* pool = std::get_if<op::Pool>(&node.op)) {
    return pool->kind == op::Pool::Max &&
           has_full_windows(*pool, graph.values[node.inputs[0]].shape,
                            graph.values[node.output].shape);
  }
  if (const auto* reduce = std::get_if<op::Reduce>(&node.op)) {
    return (reduce->kind == op::Reduce::Max || reduce->kind == op::Reduce::Min) &&
           element_count(graph.values[node.inputs[0]].shape) != 0;
  }
  if (const auto* top = std::get_if<op::TopK>(&node.op)) return top->kind == op::TopK::Values;
  const auto* binary = std::get_if<op::Binary>(&node.op);
  return binary != nullptr && (binary->kind == op::Binary::Max || binary->kind == op::Binary::Min);
}

MaybeForm rule(const op::Reduce& reduce, const Site& site) {
  if (!site.form(0)) return std::nullopt;
  if (reduce.kind == op::Reduce::Max || reduce.kind == op::Reduce::Min)
    return picked(site, reduce.axes);
  const int64_t count = element_count(site.input_shape(0)) / element_count(site.shape());
  const Form sum =
      summed(site, op::Reduce{op::Reduce::Sum, reduce.axes}, reduce.axes, count, Field(count));
  return reduce.kind == op::Reduce::Sum ? sum : sum * Field(1 / Rational(count));
}

MaybeForm rule(const op::TopK& top, const Site& site) {
  if (!site.form(0)) return std::nullopt;
  if (top.kind == op::TopK::Values) return picked(site, {top.axis});
  return located(site, {top.axis}, site.input_shape(0)[top.axis]);
}

}  // namespace exactq::rewriter
