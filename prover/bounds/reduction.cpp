#include <algorithm>

#include "prover/bounds/bounds.hpp"

// Pool, Reduce and TopK: sums are linear, and a positive scale and an offset keep an order.
namespace exactq::prover {
namespace {

// How many taps of each window lie in the input, or in its pads too.
Exacts taps_within(const op::Pool& pool, const Shape& input, const Shape& output, bool with_pads) {
  Exacts counts(1);
  for (size_t axis = 2; axis < input.size(); ++axis) {
    const op::WindowAxis& window = pool.window[axis - 2];
    const Range counted{with_pads ? -window.pad_begin : 0,
                        input[axis] - 1 + (with_pads ? window.pad_end : 0)};
    Shape shape(input.size(), 1);
    shape[axis] = output[axis];
    std::vector<Rational> along;
    for (int64_t position = 0; position < output[axis]; ++position) {
      int64_t count = 0;
      for (int64_t tap = 0; tap < window.size; ++tap) {
        const int64_t source = position * window.stride + tap * window.dilation - window.pad_begin;
        count += counted.contains({source, source}) ? 1 : 0;
      }
      along.emplace_back(count);
    }
    counts = counts * chosen(along, shape, std::identity());
  }
  return counts;
}

Sum added_up(const Site& site, const Operator& op, const std::vector<int>& axes,
             const Exacts& counts) {
  const Shape& from = site.input_shape(0);
  const Sum operand = site.operand(site.sum(0), from);
  Sum result = Sum::fixed(constant_along(operand.constant, axes, from.size()) * counts);
  for (const auto& [slot, scale] : operand.terms) {
    result.add(site.derivation.integer(op, {slot}, site.shape()),
               constant_along(scale, axes, from.size()));
  }
  return result;
}

Sum searched(const Site& site, const std::vector<int>& axes, bool gives_indices) {
  const Shape& from = site.input_shape(0);
  const Sum operand = site.operand(site.sum(0), from);
  require(operand.terms.size() == 1 && is_positive(operand.terms[0].second),
          "the integers that are searched do not order as the values do");
  const Exacts scale = constant_along(operand.terms[0].second, axes, from.size());
  const Exacts offset = constant_along(operand.constant, axes, from.size());
  const Slot found = site.derivation.integer(site.node.op, {operand.terms[0].first}, site.shape());
  return gives_indices ? Sum::of(found) : Sum{{{found, scale}}, offset};
}

}  // namespace

bool picks_by_order(const Graph& graph, const Node& node) {
  const Shape& input = graph.values[node.inputs[0]].shape;
  if (const auto* pool = std::get_if<op::Pool>(&node.op);
      pool != nullptr && pool->kind == op::Pool::Max) {
    return is_positive(taps_within(*pool, input, graph.values[node.output].shape, false));
  }
  if (const auto* reduce = std::get_if<op::Reduce>(&node.op)) {
    return element_count(input) > 0 &&
           (reduce->kind == op::Reduce::Max || reduce->kind == op::Reduce::Min);
  }
  if (const auto* top = std::get_if<op::TopK>(&node.op)) return top->kind == op::TopK::Values;
  return node.op == Operator(op::Binary{op::Binary::Max}) ||
         node.op == Operator(op::Binary{op::Binary::Min});
}

Sum derive(const op::Pool& pool, const Site& site) {
  const Shape& input = site.input_shape(0);
  const std::vector<int> axes = axis_range(2, input.size());
  const Exacts inside = taps_within(pool, input, site.shape(), false);
  const auto total = [&] {
    return added_up(site, op::Pool{op::Pool::Sum, pool.window}, axes, inside);
  };
  switch (pool.kind) {
    case op::Pool::Sum:
      return total();
    case op::Pool::Average:
      return total() * inverse(inside);
    case op::Pool::AverageWithPads:
      return total() * inverse(taps_within(pool, input, site.shape(), true));
    default:
      require(is_positive(inside), "a window lies wholly in the padding");
      return searched(site, axes, pool.kind != op::Pool::Max);
  }
}

Sum derive(const op::Reduce& reduce, const Site& site) {
  Rational count = 1;
  for (const int axis : reduce.axes) count *= site.input_shape(0)[axis];
  require(count > 0, "a reduction is empty");
  if (reduce.kind == op::Reduce::Max || reduce.kind == op::Reduce::Min)
    return searched(site, reduce.axes, false);
  const Sum total =
      added_up(site, op::Reduce{op::Reduce::Sum, reduce.axes}, reduce.axes, Exacts(count));
  return reduce.kind == op::Reduce::Mean ? total * inverse(Exacts(count)) : total;
}

Sum derive(const op::TopK& top, const Site& site) {
  return searched(site, {top.axis}, top.kind == op::TopK::Indices);
}

}  // namespace exactq::prover
