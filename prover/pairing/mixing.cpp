#include "prover/pairing/mixing.hpp"

#include <algorithm>
#include <set>

#include "oracle/oracle.hpp"
#include "prover/movement.hpp"
#include "prover/pairing/elementwise.hpp"

namespace exactq::prover::pairing {
namespace {

using MaybeSymbol = std::optional<Symbol>;

constexpr int64_t kLargestWeightSum = int64_t{1} << 62;

// Takes from a sum the first number of its constant.
Rational take_offset(Sum& sum) {
  Rational offset = sum.constant.values[0];
  sum.constant = sum.constant + Exacts(-offset);
  return offset;
}

// Whether the last position that a window reads on each axis is inside the input.
bool ends_inside(const op::Window& window, const Shape& input, const Shape& output,
                 bool at_first_tap) {
  for (size_t i = 0; i < window.size(); ++i) {
    const op::WindowAxis& axis = window[i];
    const int64_t reach = at_first_tap ? 0 : (axis.size - 1) * axis.dilation;
    if ((output[i + 2] - 1) * axis.stride + reach - axis.pad_begin >= input[i + 2]) return false;
  }
  return true;
}

bool meets_padding(const Operator& op, const Shape& input, const Shape& output) {
  const auto* conv = std::get_if<op::Conv>(&op);
  if (conv == nullptr) return false;
  return !ends_inside(conv->window, input, output, false) ||
         std::ranges::any_of(conv->window,
                             [](const op::WindowAxis& axis) { return axis.pad_begin != 0; });
}

bool always_meets_input(const op::Window& window, const Shape& input, const Shape& output) {
  for (size_t i = 0; i < window.size(); ++i) {
    const op::WindowAxis& axis = window[i];
    if (axis.pad_begin > (axis.size - 1) * axis.dilation ||
        (axis.pad_begin > 0 && axis.dilation > input[i + 2]))
      return false;
  }
  return ends_inside(window, input, output, true);
}

// The output's shape implies the padding at the end.
op::Window without_idle_fields(op::Window window) {
  for (op::WindowAxis& axis : window) {
    axis.pad_end = 0;
    if (axis.size == 1) axis.dilation = 1;
  }
  return window;
}

// The sums of the positive weights, and of the negative ones, that meet in an output element.
struct WeightSums {
  Exacts positive;
  Exacts negative;
};

WeightSums weight_sums(const Operator& op, const Tensor& weights) {
  const Shape& shape = weights.shape();
  const int rank = static_cast<int>(shape.size());
  const auto* conv = std::get_if<op::Conv>(&op);
  const AxisSplit split = conv != nullptr ? split_at(shape, 1, rank) : split_at(shape, rank - 2);
  Shape kept = shape;
  if (conv == nullptr) {
    kept[rank - 2] = 1;
  } else {
    kept = Shape(rank - 1, 1);
    kept[0] = shape[0];
  }
  std::vector<int64_t> positive(element_count(kept));
  std::vector<int64_t> negative(positive.size());
  const std::vector<int64_t> values = weights.integers();
  const int64_t* next = values.data();
  for (int64_t row = 0; row < split.outer * split.length; ++row) {
    const int64_t first = row / split.length * split.inner;
    for (int64_t channel = first; channel < first + split.inner; ++channel, ++next) {
      positive[channel] += std::max<int64_t>(*next, 0);
      negative[channel] += std::min<int64_t>(*next, 0);
    }
  }
  const auto exact = [&](const std::vector<int64_t>& sums) {
    return compacted({kept, {sums.begin(), sums.end()}});
  };
  return {exact(positive), exact(negative)};
}

class Mixer {
 public:
  explicit Mixer(Algebra& algebra) : algebra_(algebra) {}

  // A Conv or a MatMul of whole numbers. Bounds are taken before movement, which loosens them.
  Sum product(const Operator& op, const Symbol& data, const Symbol& factors, const Shape& shape) {
    const Bounds of_data = bounds(data.term).overall();
    const Rational largest_weight = bounds(factors.term).magnitude();
    Term x = materialized(algebra_, data);
    Term weights = materialized(algebra_, factors);
    const std::optional<Tensor> known = with_values_centered(weights);
    with_values_centered(x);
    if (!known || largest_weight * element_count(weights.shape) > kLargestWeightSum) {
      const int64_t depth = std::holds_alternative<op::MatMul>(op)
                                ? x.shape.back()
                                : element_count(weights.shape) / weights.shape[0];
      const Rational most = of_data.magnitude() * largest_weight * depth;
      return applied(op, {x, weights}, shape, {Exacts(-most), Exacts(most)});
    }
    const auto [positive, negative] = weight_sums(op, *known);
    const bool is_padded = meets_padding(op, x.shape, shape);
    const Rational offset = is_padded ? Rational(0) : take_offset(x.sum);
    const auto [low, high] =
        is_padded ? hull(of_data, {})
                  : Bounds{of_data.low + Exacts(-offset), of_data.high + Exacts(-offset)};
    return applied(op, {x, weights}, shape,
                   {positive * low + negative * high, positive * high + negative * low}) +
           Sum::fixed((positive + negative) * Exacts(offset));
  }

  MaybeSymbol apply(const op::Conv& conv, const std::vector<Symbol>& in, const Shape& shape) {
    if (!are_factors(in)) return std::nullopt;
    if (conv.transposed) return transposed_convolution(conv, in, shape);
    const op::Conv plain{without_idle_fields(conv.window), conv.groups};
    if (const MaybeSymbol sums = as_known_matmul(plain, in, shape)) return sums;
    return contraction(plain, in, shape);
  }

  MaybeSymbol apply(const op::MatMul& op, const std::vector<Symbol>& in, const Shape& shape) {
    return contraction(op, in, shape);
  }

  MaybeSymbol apply(const op::Pool& pool, const std::vector<Symbol>& in, const Shape& shape) {
    const op::Window window = without_idle_fields(pool.window);
    if (pool.kind == op::Pool::Sum) {
      Shape ones{shape[1], 1};
      for (const op::WindowAxis& axis : window) ones.push_back(axis.size);
      return contraction(op::Conv{window, shape[1]}, {in[0], Symbol::of({number(1), ones})}, shape);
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
      x = along.size > 1
              ? selection(op::Pool{pool.kind, single}, {x}, result)
              : selected(x, axis, shape[axis], [&](int64_t i) { return i * along.stride; });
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
              applied(moved, {x}, result, {each.low * count, each.high * count}) + offset;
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
    if (top.kind == op::TopK::Values) return selection(top, in, shape);
    Term x = materialized(algebra_, in[0]);
    take_offset(x.sum);
    const Bounds places = Bounds::of({0, x.shape[top.axis] - 1});
    return Symbol::of({algebra_.add({atom::Applied{top}, {x}, shape, places, true}), shape});
  }

  MaybeSymbol apply(const op::Gather& gather, const std::vector<Symbol>& in, const Shape& shape) {
    if (const MaybeSymbol entries = lookup(in)) return entries;
    return selection(gather, in, shape);
  }

  MaybeSymbol apply(const auto&, const std::vector<Symbol>&, const Shape&) { return std::nullopt; }

 private:
  Bounds bounds(const Term& term) const { return algebra_.bounds(term.sum).value(); }

  // The plain convolution, by mirrored weights, of the input with zeros between its elements.
  MaybeSymbol transposed_convolution(op::Conv conv, const std::vector<Symbol>& in,
                                     const Shape& shape) {
    Symbol x = in[0];
    Shape uncropped = shape;
    Shape starts(shape.size());
    for (int axis = 2; axis < std::ssize(shape); ++axis) {
      op::WindowAxis& along = conv.window[axis - 2];
      const int64_t reach = (along.size - 1) * along.dilation;
      const int64_t length = x.shape[axis] * along.stride;
      x = selected(x, axis, length, [&](int64_t i) {
        return i % along.stride == 0 ? i / along.stride : op::Move::kFill;
      });
      starts[axis] = std::max<int64_t>(along.pad_begin - reach, 0);
      along = {along.size, 1, along.dilation, std::max<int64_t>(reach - along.pad_begin, 0)};
      uncropped[axis] = std::max(starts[axis] + shape[axis], length + along.pad_begin - reach);
    }
    conv.transposed = false;
    MaybeSymbol sums = apply(conv, {x, mirrored(in[1], conv.groups)}, uncropped);
    for (int axis = 2; sums && axis < std::ssize(shape); ++axis)
      sums = selected(*sums, axis, shape[axis], [&](int64_t i) { return starts[axis] + i; });
    return sums;
  }

  Symbol selected(const Symbol& x, int axis, int64_t length,
                  const std::function<int64_t(int64_t)>& source) {
    const op::Move move = prover::selection(x.shape, axis, length, source);
    Shape shape = x.shape;
    shape[axis] = length;
    return moved(algebra_, x, order_of(move), shape);
  }

  // From [inputs, outputs / groups, window...] to [outputs, inputs / groups, mirrored window...].
  Symbol mirrored(const Symbol& weights, int64_t groups) {
    const auto [inputs, outputs, taps] = split_at(weights.shape, 1);
    const Symbol grouped = moved(algebra_, weights, {}, {groups, inputs / groups, outputs, taps});
    const Symbol turned = selected(transposed(algebra_, grouped, {0, 2, 1, 3}), 3, taps,
                                   [last = taps - 1](int64_t tap) { return last - tap; });
    Shape shape = weights.shape;
    shape[0] = groups * outputs;
    shape[1] = inputs / groups;
    return moved(algebra_, turned, {}, shape);
  }

  // Having no matrix product with a bias, ONNX has lowerings write one as a convolution.
  MaybeSymbol as_known_matmul(const op::Conv& conv, const std::vector<Symbol>& in,
                              const Shape& shape) {
    if (conv.groups != 1 || conv.window != op::Window(conv.window.size()) ||
        meets_padding(conv, in[0].shape, shape))
      return std::nullopt;
    std::vector<int> to_last = axis_range(0, shape.size());
    std::vector<int> to_first = to_last;
    std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
    std::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());
    Shape channels_last = shape;
    std::rotate(channels_last.begin() + 1, channels_last.begin() + 2, channels_last.end());

    const Shape matrix{in[1].shape[1], in[1].shape[0]};
    std::set<Shape> tried;
    for (Slot slot = algebra_.size(); slot-- > 0;) {
      const Atom& known = algebra_[slot];
      const auto* applied = known.as<atom::Applied>();
      if (applied == nullptr || applied->op != Operator(op::MatMul{}) ||
          known.operands[1].shape != matrix || element_count(known.shape) != element_count(shape) ||
          !tried.insert(known.shape).second) {
        continue;
      }
      const Shape result = known.shape;
      const Symbol rows =
          moved(algebra_, transposed(algebra_, in[0], to_last), {}, known.operands[0].shape);
      const Symbol columns =
          transposed(algebra_, moved(algebra_, in[1], {}, {matrix[1], matrix[0]}), {1, 0});
      const std::optional<Sum> sum =
          algebra_.if_known([&] { return product(op::MatMul{}, rows, columns, result); });
      if (sum) return transposed(algebra_, {{*sum, result}, channels_last}, to_first);
    }
    return std::nullopt;
  }

  // Gives a constant one form, whatever its type and zero point were.
  std::optional<Tensor> with_values_centered(Term& term) {
    std::optional<Tensor> values = algebra_.integers_of(term);
    if (values) term = algebra_.constant(*values);
    return values;
  }

  Sum applied(const Operator& op, std::vector<Term> operands, const Shape& shape, Bounds range) {
    if (const std::optional<Tensor> value = folded(op, operands, shape, range))
      return algebra_.constant(*value).sum;
    const bool whole =
        std::ranges::all_of(operands, [&](const Term& x) { return algebra_.is_whole(x.sum); });
    return algebra_.add({atom::Applied{op}, std::move(operands), shape, std::move(range), whole});
  }

  // The other model may have the result as a constant.
  std::optional<Tensor> folded(const Operator& op, const std::vector<Term>& operands,
                               const Shape& shape, const Bounds& range) const {
    if (!range.is_within(range_of(DataType::Int64))) return std::nullopt;
    Graph graph;
    Node node{op};
    for (const Term& operand : operands) {
      const std::optional<Tensor> values = algebra_.integers_of(operand);
      if (!values) return std::nullopt;
      node.inputs.push_back(
          graph.add_value({.type = values->type(), .shape = operand.shape, .constant = *values}));
    }
    const ValueId result =
        graph.add_node(std::move(node), {.type = DataType::Int64, .shape = shape});
    return oracle::evaluate(graph, region_of(graph, result), {});
  }

  bool are_factors(const std::vector<Symbol>& in) const {
    return in.size() == 2 && algebra_.is_whole(in[0].term.sum) && algebra_.is_whole(in[1].term.sum);
  }

  MaybeSymbol contraction(const Operator& op, const std::vector<Symbol>& in, const Shape& shape) {
    if (!are_factors(in)) return std::nullopt;
    return Symbol::of({normalized(product(op, in[0], in[1], shape)), shape});
  }

  // The first operand's offset is taken from all, so that a shift of the codes makes no new atom.
  Symbol selection(const Operator& op, const std::vector<Symbol>& in, const Shape& shape) {
    const size_t selected = std::holds_alternative<op::Gather>(op) ? 1 : in.size();
    std::vector<Term> operands;
    for (const Symbol& x : in)
      with_values_centered(operands.emplace_back(materialized(algebra_, x)));
    const Rational offset =
        algebra_.is_constant(operands[0].sum) ? Rational(0) : take_offset(operands[0].sum);
    Bounds range = bounds(operands[0]).overall();
    for (size_t i = 1; i < selected; ++i) {
      operands[i].sum = operands[i].sum - number(offset);
      range = hull(range, bounds(operands[i]));
    }
    return Symbol::of({normalized(applied(op, operands, shape, range) + number(offset)), shape});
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

const Operator* product_operator(const Atom& atom) {
  const auto* applied = atom.as<atom::Applied>();
  const bool is_product = applied != nullptr && (std::holds_alternative<op::Conv>(applied->op) ||
                                                 std::holds_alternative<op::MatMul>(applied->op));
  return is_product ? &applied->op : nullptr;
}

// The factors of a product, of which one may be a sum of several.
struct Factors {
  Term x;
  Term weights;
};

// Adds a product to one that has the same `shared` factor, or else lists it.
void join(std::vector<Factors>& products, const Factors& added, Term Factors::* shared,
          Term Factors::* summed) {
  for (Factors& known : products) {
    if (is_same(known.*shared, added.*shared) && (known.*summed).shape == (added.*summed).shape) {
      (known.*summed).sum = normalized((known.*summed).sum + (added.*summed).sum);
      return;
    }
  }
  products.push_back(added);
}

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

Sum with_products_joined(Algebra& algebra, const Sum& sum) {
  const Atom* first = nullptr;
  Sum rest = Sum::fixed(sum.constant);
  std::vector<Factors> by_data;
  for (const auto& [slot, coefficient] : sum.terms) {
    const Atom& atom = algebra[slot];
    if (first == nullptr && product_operator(atom) != nullptr) first = &atom;
    if (first == nullptr || atom.action != first->action || !coefficient.is_scalar() ||
        !is_whole(coefficient)) {
      rest.add(slot, coefficient);
      continue;
    }
    const Term& weights = atom.operands[1];
    join(by_data, {atom.operands[0], {weights.sum * coefficient, weights.shape}}, &Factors::x,
         &Factors::weights);
  }
  if (sum.terms.size() - rest.terms.size() < 2) return sum;

  // The digits of the data meet multiples of the same weights, and the lowest meets the weights.
  const auto size_of = [&](const Factors& each) {
    return algebra.bounds(each.weights.sum)->magnitude();
  };
  for (Factors& each : by_data) each.weights.sum = algebra.expanded(each.weights.sum);
  Factors whole = *std::ranges::min_element(by_data, {}, size_of);
  const Rational unit = size_of(whole);
  if (unit == 0) return sum;
  whole.x.sum = {};
  for (const Factors& each : by_data) {
    const Exacts place(size_of(each) / unit);
    if (each.x.shape != whole.x.shape ||
        !is_same(each.weights, {normalized(whole.weights.sum * place), whole.weights.shape}))
      return sum;
    whole.x.sum = normalized(whole.x.sum + each.x.sum * place);
  }
  const std::optional<Sum> joined = algebra.if_known([&] {
    return Mixer(algebra).product(*product_operator(*first), Symbol::of(whole.x),
                                  Symbol::of(whole.weights), first->shape);
  });
  return joined ? normalized(rest + *joined) : sum;
}

}  // namespace exactq::prover::pairing
