#include "prover/pairing/products.hpp"

#include <algorithm>

#include "prover/pairing/application.hpp"
#include "prover/pairing/mixing.hpp"
#include "prover/pairing/tabulation.hpp"

namespace exactq::prover::pairing {
namespace {

using MaybeSymbol = std::optional<Symbol>;

constexpr int64_t kLargestWeightSum = int64_t{1} << 62;

bool is_padded(const Operator& op, const Shape& input, const Shape& output) {
  const auto* conv = std::get_if<op::Conv>(&op);
  return conv != nullptr && meets_padding(conv->window, input, output);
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

// A Conv or a MatMul of whole numbers. Bounds are taken before movement, which loosens them.
Sum product(Algebra& algebra, const Operator& op, const Symbol& data, const Symbol& factors,
            const Shape& shape) {
  const Bounds of_data = algebra.bounds(data.term.sum)->overall();
  const Bounds of_weights = algebra.bounds(factors.term.sum)->overall();
  Term x = materialized(algebra, data.with(tabulated(algebra, data.term)));
  Term weights = materialized(algebra, factors);
  const std::optional<Tensor> known = with_values_centered(algebra, weights);
  with_values_centered(algebra, x);
  if (!known || of_weights.magnitude() * element_count(weights.shape) > kLargestWeightSum) {
    const int64_t depth = std::holds_alternative<op::MatMul>(op)
                              ? x.shape.back()
                              : element_count(weights.shape) / weights.shape[0];
    // Padding adds zeros.
    const auto [least, most] = std::minmax<Rational>(
        {0, of_data.least() * of_weights.least(), of_data.least() * of_weights.most(),
         of_data.most() * of_weights.least(), of_data.most() * of_weights.most()});
    return applied(algebra, op, {x, weights}, shape, {Exacts(least * depth), Exacts(most * depth)});
  }
  const auto [positive, negative] = weight_sums(op, *known);
  const bool pads = is_padded(op, x.shape, shape);
  const Rational offset = pads ? Rational(0) : take_offset(x.sum);
  const auto [low, high] =
      pads ? hull(of_data, {})
           : Bounds{of_data.low + Exacts(-offset), of_data.high + Exacts(-offset)};
  return applied(algebra, op, {x, weights}, shape,
                 {positive * low + negative * high, positive * high + negative * low}) +
         Sum::fixed((positive + negative) * Exacts(offset));
}

bool are_factors(const Algebra& algebra, const std::vector<Symbol>& in) {
  return in.size() == 2 && algebra.is_whole(in[0].term.sum) && algebra.is_whole(in[1].term.sum);
}

// From [inputs, outputs / groups, window...] to [outputs, inputs / groups, mirrored window...].
Symbol mirrored(Algebra& algebra, const Symbol& weights, int64_t groups) {
  const auto [inputs, outputs, taps] = split_at(weights.shape, 1);
  const Symbol grouped = moved(algebra, weights, {}, {groups, inputs / groups, outputs, taps});
  const Symbol turned = selected(algebra, transposed(algebra, grouped, {0, 2, 1, 3}), 3, taps,
                                 [last = taps - 1](int64_t tap) { return last - tap; });
  Shape shape = weights.shape;
  shape[0] = groups * outputs;
  shape[1] = inputs / groups;
  return moved(algebra, turned, {}, shape);
}

// The plain convolution, by mirrored weights, of the input with zeros between its elements.
MaybeSymbol transposed_convolution(Algebra& algebra, op::Conv conv, const std::vector<Symbol>& in,
                                   const Shape& shape) {
  Symbol x = in[0];
  Shape uncropped = shape;
  Shape starts(shape.size());
  for (int axis = 2; axis < std::ssize(shape); ++axis) {
    op::WindowAxis& along = conv.window[axis - 2];
    const int64_t reach = (along.size - 1) * along.dilation;
    const int64_t length = x.shape[axis] * along.stride;
    x = selected(algebra, x, axis, length, [&](int64_t i) {
      return i % along.stride == 0 ? i / along.stride : op::Move::kFill;
    });
    starts[axis] = std::max<int64_t>(along.pad_begin - reach, 0);
    along = {along.size, 1, along.dilation, std::max<int64_t>(reach - along.pad_begin, 0)};
    uncropped[axis] = std::max(starts[axis] + shape[axis], length + along.pad_begin - reach);
  }
  conv.transposed = false;
  MaybeSymbol sums =
      convolution(algebra, conv, {x, mirrored(algebra, in[1], conv.groups)}, uncropped);
  for (int axis = 2; sums && axis < std::ssize(shape); ++axis)
    sums = selected(algebra, *sums, axis, shape[axis], [&](int64_t i) { return starts[axis] + i; });
  return sums;
}

// Having no matrix product with a bias, ONNX has lowerings write one as a convolution.
MaybeSymbol as_known_matmul(Algebra& algebra, const op::Conv& conv, const std::vector<Symbol>& in,
                            const Shape& shape) {
  if (conv.groups != 1 || conv.window != op::Window(conv.window.size()) ||
      meets_padding(conv.window, in[0].shape, shape))
    return std::nullopt;
  const std::vector<int> axes = axis_range(0, shape.size());

  const Shape matrix{in[1].shape[1], in[1].shape[0]};
  for (const Shape& result : algebra.matmul_shapes(matrix)) {
    if (element_count(result) != element_count(shape)) continue;
    Shape left = result;
    left.back() = matrix[0];
    const Symbol rows = moved(algebra, transposed(algebra, in[0], channels_last(axes)), {}, left);
    const Symbol columns =
        transposed(algebra, moved(algebra, in[1], {}, {matrix[1], matrix[0]}), {1, 0});
    const std::optional<Sum> sum =
        algebra.if_known([&] { return product(algebra, op::MatMul{}, rows, columns, result); });
    if (sum)
      return transposed(algebra, {{*sum, result}, channels_last(shape)}, channels_first(axes));
  }
  return std::nullopt;
}

// A convolution with a window of one pixel may be written as a product with its channels last.
MaybeSymbol as_known_convolution(Algebra& algebra, const Symbol& rows, const Symbol& matrix,
                                 const Shape& shape) {
  if (matrix.shape.size() != 2 || rows.term.sum.terms.empty()) return std::nullopt;
  // An attempt adds readers for a while.
  const std::vector<Slot> readers = algebra.readers(rows.term.sum.terms[0].first);
  for (const Slot slot : readers) {
    const auto* known = algebra[slot].as<atom::Applied>();
    const Shape result = algebra[slot].shape;
    if (known == nullptr || result.size() < 3 ||
        known->op != Operator(op::Conv{op::Window(result.size() - 2)}) ||
        result[1] != shape.back() || element_count(result) != element_count(shape))
      continue;
    const std::vector<int> axes = axis_range(0, result.size());
    Shape image = result;
    image[1] = matrix.shape[0];
    Shape filters(result.size(), 1);
    std::ranges::reverse_copy(matrix.shape, filters.begin());
    const std::optional<Sum> sum = algebra.if_known([&] {
      const Symbol pixels = moved(algebra, rows, {}, channels_last(image));
      return product(algebra, known->op, transposed(algebra, pixels, channels_first(axes)),
                     moved(algebra, transposed(algebra, matrix, {1, 0}), {}, filters), result);
    });
    if (sum) {
      return moved(algebra, transposed(algebra, Symbol::of({*sum, result}), channels_last(axes)),
                   {}, shape);
    }
  }
  return std::nullopt;
}

Symbol with_last_axes_swapped(Algebra& algebra, const Symbol& x) {
  std::vector<int> axes = axis_range(0, x.shape.size());
  std::swap(axes.end()[-1], axes.end()[-2]);
  return transposed(algebra, x, axes);
}

// Weights on the left, where the other model has them on the right.
MaybeSymbol as_known_from_the_right(Algebra& algebra, const std::vector<Symbol>& in, Shape shape) {
  if (!algebra.is_constant(in[0].term.sum) || algebra.is_constant(in[1].term.sum))
    return std::nullopt;
  std::swap(shape.end()[-1], shape.end()[-2]);
  const Symbol rows = with_last_axes_swapped(algebra, in[1]);
  const Symbol matrix = with_last_axes_swapped(algebra, in[0]);
  const std::optional<Sum> sum =
      algebra.if_known([&] { return product(algebra, op::MatMul{}, rows, matrix, shape); });
  const MaybeSymbol sums =
      sum ? Symbol::of({*sum, shape}) : as_known_convolution(algebra, rows, matrix, shape);
  return sums ? MaybeSymbol(with_last_axes_swapped(algebra, *sums)) : std::nullopt;
}

// The positions on each axis between which an order takes elements and not only fills.
std::vector<Range> box_of(const Order& order, const Shape& shape) {
  std::vector<Range> box(shape.size(), {INT64_MAX, -1});
  for (int64_t i = 0, count = element_count(shape); i < count; ++i) {
    if (order[i] == op::Move::kFill) continue;
    int64_t rest = i;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      const int64_t position = rest % shape[axis];
      box[axis] = {std::min(box[axis].low, position), std::max(box[axis].high, position)};
    }
  }
  return box;
}

// A Pad before a convolution is the convolution's own padding, once its value is taken from the
// whole image.
MaybeSymbol with_padding_absorbed(Algebra& algebra, op::Conv conv, const std::vector<Symbol>& in,
                                  const Shape& shape) {
  const Sum& sum = in[0].term.sum;
  const auto* move =
      sum.terms.size() == 1 ? algebra[sum.terms[0].first].as<atom::Moved>() : nullptr;
  if (move == nullptr || !move->order.fills() || !sum.constant.is_scalar()) return std::nullopt;
  Sum of_fill;
  if (!is_all(sum.constant, 0)) {
    const std::optional<Tensor> weights = algebra.integers_of(materialized(algebra, in[1]));
    if (!weights || meets_padding(conv.window, in[0].shape, shape) ||
        algebra.bounds(in[1].term.sum)->magnitude() * weights->size() > kLargestWeightSum)
      return std::nullopt;
    const auto [positive, negative] = weight_sums(conv, *weights);
    of_fill = Sum::fixed((positive + negative) * sum.constant);
  }
  const std::vector<Range> box = box_of(composed(move->order, in[0].order), in[0].shape);
  if (box[0].high < 0) return std::nullopt;
  Symbol image = in[0].with({sum.terms});
  for (int axis = 2; axis < std::ssize(shape); ++axis) {
    const Range inside = box[axis];
    image = selected(algebra, image, axis, inside.high - inside.low + 1,
                     [&](int64_t i) { return inside.low + i; });
    conv.window[axis - 2].pad_begin += inside.low;
  }
  return Symbol::of({normalized(product(algebra, conv, image, in[1], shape) + of_fill), shape});
}

// Whether each channel's whole image is added up, as by a global pool.
bool adds_up_images(const op::Conv& conv, const std::vector<Symbol>& in, const Shape& shape) {
  const Shape& input = in[0].shape;
  const Sum& weights = in[1].term.sum;
  return conv.groups == input[1] && shape[1] == input[1] && weights.terms.empty() &&
         is_all(weights.constant, 1) && !meets_padding(conv.window, input, shape) &&
         std::equal(input.begin() + 2, input.end(), in[1].shape.begin() + 2);
}

Symbol new_product(Algebra& algebra, const Operator& op, const std::vector<Symbol>& in,
                   const Shape& shape) {
  return Symbol::of({normalized(product(algebra, op, in[0], in[1], shape)), shape});
}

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

// Adds a product to one that has the same data, or else lists it.
void join(std::vector<Factors>& products, const Factors& added) {
  for (Factors& known : products) {
    if (is_same(known.x, added.x) && known.weights.shape == added.weights.shape) {
      known.weights.sum = normalized(known.weights.sum + added.weights.sum);
      return;
    }
  }
  products.push_back(added);
}

}  // namespace

MaybeSymbol convolution(Algebra& algebra, const op::Conv& conv, const std::vector<Symbol>& in,
                        const Shape& shape) {
  if (!are_factors(algebra, in)) return std::nullopt;
  if (conv.transposed) return transposed_convolution(algebra, conv, in, shape);
  const op::Conv plain{without_idle_fields(conv.window), conv.groups};
  if (const MaybeSymbol sums = as_known_matmul(algebra, plain, in, shape)) return sums;
  if (const MaybeSymbol sums = with_padding_absorbed(algebra, plain, in, shape)) return sums;
  if (adds_up_images(plain, in, shape))
    return mixed(algebra, op::Reduce{op::Reduce::Sum, axis_range(2, shape.size())}, {in[0]}, shape);
  return new_product(algebra, plain, in, shape);
}

MaybeSymbol matrix_product(Algebra& algebra, const std::vector<Symbol>& in, const Shape& shape) {
  if (!are_factors(algebra, in)) return std::nullopt;
  if (const MaybeSymbol sums = as_known_from_the_right(algebra, in, shape)) return sums;
  if (const MaybeSymbol sums = as_known_convolution(algebra, in[0], in[1], shape)) return sums;
  return new_product(algebra, op::MatMul{}, in, shape);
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
    join(by_data, {atom.operands[0], {weights.sum * coefficient, weights.shape}});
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
    return product(algebra, *product_operator(*first), Symbol::of(whole.x),
                   Symbol::of(whole.weights), first->shape);
  });
  return joined ? normalized(rest + *joined) : sum;
}

}  // namespace exactq::prover::pairing
