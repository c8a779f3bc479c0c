#include "prover/pairing/symbol.hpp"

#include <algorithm>
#include <utility>

namespace exactq::prover::pairing {
namespace {

Exacts moved_values(const Exacts& values, const Shape& from, const Order& order, const Shape& to) {
  if (is_all(values, 0) || (values.is_scalar() && !order.fills())) return Exacts(values.values[0]);
  const Order places = composed(broadcast_order(values.shape, from), order);
  std::vector<Rational> choices = values.values;
  choices.emplace_back(0);
  return chosen(choices, to,
                [&](int64_t i) { return places[i] < 0 ? std::ssize(choices) - 1 : places[i]; });
}

Sum moved_term(Algebra& algebra, const Term& x, Order order, const Shape& shape);

// The term moved as a whole.
Sum moved_atom(Algebra& algebra, const Term& x, const Order& order, const Shape& shape) {
  const Atom* inner = is_all(x.sum.constant, 0) ? algebra.sole_atom(x.sum) : nullptr;
  if (const auto* before = inner != nullptr ? inner->as<atom::Moved>() : nullptr)
    return moved_term(algebra, inner->operands[0], composed(before->order, order), shape);
  if (const auto* constant = inner != nullptr ? inner->as<atom::Constant>() : nullptr)
    return algebra.constant(gathered(constant->value, order, shape)).sum;

  std::optional<Bounds> bounds = algebra.bounds(x.sum);
  if (bounds && order.fills()) {
    bounds = hull(*bounds, {});
  } else if (bounds) {
    bounds = {moved_values(bounds->low, x.shape, order, shape),
              moved_values(bounds->high, x.shape, order, shape)};
  }
  return algebra.add({atom::Moved{order}, {x}, shape, std::move(bounds), algebra.is_whole(x.sum)});
}

// Movement goes into a sum, so that scaling before it and after it come to the same. A fill would
// make the sum's constant differ at every border, so it does not.
Sum moved_term(Algebra& algebra, const Term& x, Order order, const Shape& shape) {
  order = simplified(std::move(order), element_count(x.shape));
  if (!order.sources && shape == x.shape) return x.sum;
  if (order.fills() && !algebra.is_constant(x.sum)) return moved_atom(algebra, x, order, shape);

  Sum sum = Sum::fixed(moved_values(x.sum.constant, x.shape, order, shape));
  for (const auto& [slot, coefficient] : x.sum.terms) {
    sum = std::move(sum) + moved_atom(algebra, {Sum::of(slot), x.shape}, order, shape) *
                               moved_values(coefficient, x.shape, order, shape);
  }
  return normalized(std::move(sum));
}

// Whether the term's layout is only that of its last movement.
bool has_no_layout(const Algebra& algebra, const Term& term) {
  return std::ranges::all_of(term.sum.terms, [&](const auto& each) {
    const Atom& atom = algebra[each.first];
    return atom.as<atom::Moved>() != nullptr || atom.as<atom::Constant>() != nullptr;
  });
}

op::Move transposition(const Shape& from, const std::vector<int>& axes) {
  const Shape strides = row_major_strides(from);
  op::Move move;
  for (const int axis : axes) {
    std::vector<int64_t>& table = move.offsets.emplace_back();
    for (int64_t i = 0; i < from[axis]; ++i) table.push_back(i * strides[axis]);
  }
  return move;
}

Shape picked(const Shape& shape, const std::vector<int>& axes) {
  Shape sizes;
  for (const int axis : axes) sizes.push_back(shape[axis]);
  return sizes;
}

// For each axis of a moved atom's source, the axis of x that runs along it. Empty if there is none.
std::vector<int> axes_of_source(const Atom& moved, const Symbol& x) {
  const Shape& source = moved.operands[0].shape;
  if (source.size() != x.shape.size()) return {};
  const Shape strides = row_major_strides(x.shape);
  const auto coordinates = [&](int64_t element) {
    const int64_t from = moved.as<atom::Moved>()->order[x.order[element]];
    return from < 0 ? Shape() : coordinates_of(from, source);
  };
  const Shape first = coordinates(0);
  std::vector<int> axes(source.size(), kNone);
  std::vector<int> idle;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    const Shape last = coordinates((x.shape[axis] - 1) * strides[axis]);
    if (first.empty() || last.empty()) return {};
    const auto along = std::ranges::mismatch(first, last).in1 - first.begin();
    if (along == std::ssize(axes)) {
      idle.push_back(axis);
    } else if (std::exchange(axes[along], axis) != kNone) {
      return {};
    }
  }
  for (const int axis : idle) *std::ranges::find(axes, kNone) = axis;
  return axes;
}

// Operands that are all moved, as the taps of an interpolation are, meet in their source's layout.
Symbol frame_of_source(const Algebra& algebra, const std::vector<Symbol>& operands,
                       const Shape& shape) {
  const auto x = std::ranges::find_if(operands, [&](const Symbol& each) {
    return each.shape == shape && !each.term.sum.terms.empty() &&
           algebra[each.term.sum.terms[0].first].as<atom::Moved>() != nullptr;
  });
  const std::vector<int> axes = x == operands.end()
                                    ? std::vector<int>()
                                    : axes_of_source(algebra[x->term.sum.terms[0].first], *x);
  if (std::ranges::is_sorted(axes)) return {{{}, shape}, shape};
  const Order order = simplified(order_of(transposition(shape, axes)), element_count(shape));
  return {{{}, picked(shape, axes)}, shape, inverted(order)};
}

}  // namespace

Term materialized(Algebra& algebra, const Symbol& x) {
  return {moved_term(algebra, x.term, x.order, x.shape), x.shape};
}

Symbol moved(Algebra& algebra, const Symbol& x, const Order& order, const Shape& shape,
             const Rational& fill) {
  const int64_t available = element_count(x.shape);
  const Order whole = simplified(composed(x.order, order), available);
  if (is_permutation(whole, available) && !has_no_layout(algebra, x.term))
    return {x.term, shape, whole};
  const Term less_fill{normalized(x.term.sum - number(fill)), x.term.shape};
  return Symbol::of(
      {normalized(moved_term(algebra, less_fill, whole, shape) + number(fill)), shape});
}

Symbol transposed(Algebra& algebra, const Symbol& x, const std::vector<int>& axes) {
  if (std::ranges::is_sorted(axes)) return x;
  return moved(algebra, x, order_of(transposition(x.shape, axes)), picked(x.shape, axes));
}

std::vector<int> axes_of_term(const Symbol& x) {
  std::vector<int> unchanged = axis_range(0, x.shape.size());
  if (!x.order.sources && x.shape == x.term.shape) return unchanged;
  // An axis of size 1 has no stride. It is taken for the batch if it is first, else as innermost.
  const Shape strides = row_major_strides(x.shape);
  std::vector<int> axes = unchanged;
  std::ranges::sort(axes, std::greater<>(), [&](int axis) {
    const int64_t idle_stride = axis == 0 ? INT64_MAX : 0;
    return std::pair(x.shape[axis] == 1 ? idle_stride : x.order[strides[axis]], -axis);
  });
  const auto size_of = [&](int axis) { return x.shape[axis]; };
  return std::ranges::equal(axes, x.term.shape, {}, size_of) ? axes : unchanged;
}

Aligned aligned(Algebra& algebra, const std::vector<Symbol>& operands, const Shape& shape) {
  // The oldest atom sets the layout, so that the order of the operands does not matter.
  Aligned result{{{{}, shape}, shape}};
  Slot oldest = algebra.size();
  for (const Symbol& x : operands) {
    if (element_count(x.shape) != element_count(shape) || has_no_layout(algebra, x.term) ||
        x.term.sum.terms[0].first >= oldest) {
      continue;
    }
    oldest = x.term.sum.terms[0].first;
    result.frame = {{{}, x.term.shape}, shape, x.order};
  }
  if (oldest == algebra.size()) result.frame = frame_of_source(algebra, operands, shape);
  const Symbol& frame = result.frame;
  const bool is_plain = !frame.order.sources && frame.term.shape == shape;
  const bool all_constant = std::ranges::all_of(
      operands, [&](const Symbol& x) { return algebra.is_constant(x.term.sum); });

  for (const Symbol& x : operands) {
    // Large weights stay as they are, if they meet only their own parameters.
    const Sum sum = all_constant && x.shape == shape ? x.term.sum : algebra.expanded(x.term.sum);
    const bool broadcasts =
        sum.terms.empty() &&
        (sum.constant.is_scalar() || (is_plain && !x.order.sources && x.term.shape == x.shape));
    if (broadcasts || (element_count(x.shape) == element_count(shape) &&
                       x.term.shape == frame.term.shape && x.order == frame.order)) {
      result.sums.push_back(sum);
      continue;
    }
    const Order order =
        composed(composed(x.order, broadcast_order(x.shape, shape)), inverted(frame.order));
    result.sums.push_back(moved_term(algebra, {sum, x.term.shape}, order, frame.term.shape));
  }
  return result;
}

}  // namespace exactq::prover::pairing
