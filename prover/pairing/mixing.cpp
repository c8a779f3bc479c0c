#include "prover/pairing/mixing.hpp"

#include <algorithm>

#include "prover/pairing/application.hpp"
#include "prover/pairing/elementwise.hpp"
#include "prover/pairing/products.hpp"

namespace exactq::prover::pairing {
namespace {

using MaybeSymbol = std::optional<Symbol>;

bool always_meets_input(const op::Window& window, const Shape& input, const Shape& output) {
  for (size_t i = 0; i < window.size(); ++i) {
    const op::WindowAxis& axis = window[i];
    if (axis.pad_begin > (axis.size - 1) * axis.dilation ||
        (axis.pad_begin > 0 && axis.dilation > input[i + 2]))
      return false;
  }
  return ends_inside(window, input, output, true);
}

class Mixer {
 public:
  explicit Mixer(Algebra& algebra) : algebra_(algebra) {}

  MaybeSymbol apply(const op::Conv& conv, const std::vector<Symbol>& in, const Shape& shape) {
    const MaybeSymbol sums = convolution(algebra_, conv, {in[0], in[1]}, shape);
    if (!sums || in.size() == 2) return sums;
    Shape channels(shape.size() - 1, 1);
    channels[0] = shape[1];
    const auto [frame, terms] =
        aligned(algebra_, {*sums, moved(algebra_, in[2], {}, channels)}, shape);
    return frame.with(terms[0] + terms[1]);
  }

  MaybeSymbol apply(const op::MatMul&, const std::vector<Symbol>& in, const Shape& shape) {
    return matrix_product(algebra_, in, shape);
  }

  MaybeSymbol apply(const op::Pool& pool, const std::vector<Symbol>& in, const Shape& shape) {
    const op::Window window = without_idle_fields(pool.window);
    const bool is_average =
        pool.kind == op::Pool::Average || pool.kind == op::Pool::AverageWithPads;
    if (pool.kind == op::Pool::Sum || (is_average && !meets_padding(window, in[0].shape, shape))) {
      Shape ones{shape[1], 1};
      for (const op::WindowAxis& axis : window) ones.push_back(axis.size);
      const MaybeSymbol sums = convolution(algebra_, op::Conv{window, shape[1]},
                                           {in[0], Symbol::of({number(1), ones})}, shape);
      if (!sums || !is_average) return sums;
      return sums->with(sums->term.sum * inverse(Exacts(element_count(ones) / shape[1])));
    }
    if (pool.kind != op::Pool::Max || !always_meets_input(window, in[0].shape, shape))
      return std::nullopt;
    // One axis at a time, since a lowering may take it so.
    Symbol x = in[0];
    for (int axis = 2; axis < std::ssize(shape); ++axis) {
      op::Window single(window.size());
      op::WindowAxis& along = single[axis - 2] = window[axis - 2];
      if (shape[axis] == 1) along.stride = 1;
      Shape result = x.shape;
      result[axis] = shape[axis];
      x = along.size > 1 ? selection(op::Pool{pool.kind, single}, {x}, result)
                         : selected(algebra_, x, axis, shape[axis],
                                    [&](int64_t i) { return i * along.stride; });
    }
    return x;
  }

  MaybeSymbol apply(const op::Reduce& reduce, const std::vector<Symbol>& in, const Shape& shape) {
    return in_layout_of_term(
        in, shape,
        [&](const std::vector<int>& places, const std::vector<Symbol>& xs, const Shape& result) {
          op::Reduce moved{reduce.kind == op::Reduce::Mean ? op::Reduce::Sum : reduce.kind};
          for (const int axis : reduce.axes) {
            if (in[0].shape[axis] != 1) moved.axes.push_back(places[axis]);
          }
          std::ranges::sort(moved.axes);
          if (moved.axes.empty()) return xs[0];
          if (moved.kind != op::Reduce::Sum) return selection(moved, xs, result);
          Term x = materialized(algebra_, xs[0]);
          const Exacts count(element_count(x.shape) / element_count(result));
          const Sum offset = number(take_offset(x.sum)) * count;
          const Bounds each = bounds(x).overall();
          const Sum sum =
              applied(algebra_, moved, {x}, result, {each.low * count, each.high * count}) + offset;
          return Symbol::of(
              {normalized(reduce.kind == op::Reduce::Mean ? sum * inverse(count) : sum), result});
        });
  }

  MaybeSymbol apply(const op::Concat& concat, std::vector<Symbol> in, const Shape& shape) {
    std::erase_if(in, [](const Symbol& x) { return element_count(x.shape) == 0; });
    if (in.size() == 1) return in[0];
    return in_layout_of_term(
        in, shape,
        [&](const std::vector<int>& places, const std::vector<Symbol>& xs, const Shape& result) {
          return selection(op::Concat{places[concat.axis]}, xs, result);
        });
  }

  MaybeSymbol apply(const op::TopK& top, const std::vector<Symbol>& in, const Shape& shape) {
    return in_layout_of_term(
        in, shape,
        [&](const std::vector<int>& places, const std::vector<Symbol>& xs, const Shape& result) {
          op::TopK moved = top;
          moved.axis = places[top.axis];
          if (top.kind == op::TopK::Values) return selection(moved, xs, result);
          Term x = materialized(algebra_, xs[0]);
          take_offset(x.sum);
          const Bounds indices = Bounds::of({0, x.shape[moved.axis] - 1});
          return Symbol::of(
              {algebra_.add({atom::Applied{moved}, {x}, result, indices, true}), result});
        });
  }

  MaybeSymbol apply(const op::Gather& gather, const std::vector<Symbol>& in, const Shape& shape) {
    if (const MaybeSymbol entries = lookup(in)) return entries;
    return selection(gather, in, shape);
  }

  MaybeSymbol apply(const auto&, const std::vector<Symbol>&, const Shape&) { return std::nullopt; }

 private:
  Bounds bounds(const Term& term) const { return algebra_.bounds(term.sum).value(); }

  // A constant's is its least value.
  Rational take_any_offset(Term& term) {
    if (!algebra_.is_constant(term.sum)) return take_offset(term.sum);
    Rational least = bounds(term).least();
    term.sum = term.sum - number(least);
    with_values_centered(algebra_, term);
    return least;
  }

  // The first operand's offset is taken from all, so that a shift of the codes makes no new atom.
  Symbol selection(const Operator& op, const std::vector<Symbol>& in, const Shape& shape) {
    const size_t selected = std::holds_alternative<op::Gather>(op) ? 1 : in.size();
    std::vector<Term> operands;
    for (const Symbol& x : in)
      with_values_centered(algebra_, operands.emplace_back(materialized(algebra_, x)));
    const Rational offset = take_any_offset(operands[0]);
    Bounds range = bounds(operands[0]).overall();
    for (size_t i = 1; i < selected; ++i) {
      operands[i].sum = operands[i].sum - number(offset);
      with_values_centered(algebra_, operands[i]);
      range = hull(range, bounds(operands[i]));
    }
    return Symbol::of(
        {normalized(applied(algebra_, op, operands, shape, range) + number(offset)), shape});
  }

  MaybeSymbol lookup(const std::vector<Symbol>& in) {
    if (in[0].shape.size() != 1 || in[0].shape[0] == 0) return std::nullopt;
    const std::optional<Tensor> entries = algebra_.integers_of(materialized(algebra_, in[0]));
    if (!entries) return std::nullopt;
    const std::optional<Sum> found =
        Elementwise(algebra_, in[1].term.shape).looked_up(*entries, in[1].term.sum);
    return found ? MaybeSymbol(in[1].with(*found)) : std::nullopt;
  }

  // Undoes the first operand's transposition on all, and does it again on the result. `compute`
  // is told where each axis went.
  Symbol in_layout_of_term(const std::vector<Symbol>& in, const Shape& shape, auto compute) {
    const std::vector<int> axes = axes_of_term(in[0]);
    std::vector<int> places(axes.size());
    Shape result;
    for (size_t k = 0; k < axes.size(); ++k) {
      places[axes[k]] = static_cast<int>(k);
      result.push_back(shape[axes[k]]);
    }
    std::vector<Symbol> operands;
    for (const Symbol& x : in) operands.push_back(transposed(algebra_, x, axes));
    return transposed(algebra_, compute(places, operands, result), places);
  }

  Algebra& algebra_;
};

}  // namespace

std::optional<Symbol> mixed(Algebra& algebra, const Operator& op, const std::vector<Symbol>& in,
                            const Shape& shape) {
  if (element_count(in[0].shape) == 0 && !std::holds_alternative<op::Concat>(op))
    return std::nullopt;
  return std::visit([&](const auto& each) { return Mixer(algebra).apply(each, in, shape); }, op);
}

bool is_selection(const Operator& op) {
  if (const auto* reduce = std::get_if<op::Reduce>(&op)) return reduce->kind >= op::Reduce::Max;
  if (const auto* pool = std::get_if<op::Pool>(&op)) return pool->kind == op::Pool::Max;
  if (const auto* top = std::get_if<op::TopK>(&op)) return top->kind == op::TopK::Values;
  return std::holds_alternative<op::Concat>(op) || std::holds_alternative<op::Gather>(op);
}

}  // namespace exactq::prover::pairing
