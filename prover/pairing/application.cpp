#include "prover/pairing/application.hpp"

#include <algorithm>

#include "graph/exceptions.hpp"
#include "oracle/oracle.hpp"
#include "prover/movement.hpp"

namespace exactq::prover::pairing {
namespace {

// The other model may have the result as a constant.
std::optional<Tensor> folded(const Algebra& algebra, const Operator& op,
                             const std::vector<Term>& operands, const Shape& shape,
                             const Bounds& range) {
  if (!range.is_within(range_of(DataType::Int64))) return std::nullopt;
  Graph graph;
  Node node{op};
  for (const Term& operand : operands) {
    std::optional<Tensor> values = algebra.integers_of(operand);
    if (!values) return std::nullopt;
    // Movement copies bytes, so its operands must have the result's type.
    if (is_any_of<op::Reshape, op::Move, op::Concat, op::Gather>(op))
      values = Tensor::of_integers(DataType::Int64, values->shape(), values->integers());
    node.inputs.push_back(
        graph.add_value({.type = values->type(), .shape = operand.shape, .constant = *values}));
  }
  const ValueId result = graph.add_node(std::move(node), {.type = DataType::Int64, .shape = shape});
  try {
    return oracle::evaluate(graph, region_of(graph, result), {});
  } catch (const NoMeaning&) {
    return std::nullopt;
  }
}

}  // namespace

Rational take_offset(Sum& sum) {
  Rational offset = sum.constant.values[0];
  sum.constant = sum.constant + Exacts(-offset);
  return offset;
}

std::optional<Tensor> with_values_centered(Algebra& algebra, Term& term) {
  std::optional<Tensor> values = algebra.integers_of(term);
  if (values) term = algebra.constant(*values);
  return values;
}

Sum applied(Algebra& algebra, const Operator& op, std::vector<Term> operands, const Shape& shape,
            Bounds range) {
  if (const std::optional<Tensor> value = folded(algebra, op, operands, shape, range))
    return algebra.constant(*value).sum;
  const bool whole =
      std::ranges::all_of(operands, [&](const Term& x) { return algebra.is_whole(x.sum); });
  return algebra.add({atom::Applied{op}, std::move(operands), shape, std::move(range), whole});
}

Symbol selected(Algebra& algebra, const Symbol& x, int axis, int64_t length,
                const std::function<int64_t(int64_t)>& source) {
  const op::Move move = prover::selection(x.shape, axis, length, source);
  Shape shape = x.shape;
  shape[axis] = length;
  return moved(algebra, x, order_of(move), shape);
}

bool ends_inside(const op::Window& window, const Shape& input, const Shape& output,
                 bool at_first_tap) {
  for (size_t i = 0; i < window.size(); ++i) {
    const op::WindowAxis& axis = window[i];
    const int64_t reach = at_first_tap ? 0 : (axis.size - 1) * axis.dilation;
    if ((output[i + 2] - 1) * axis.stride + reach - axis.pad_begin >= input[i + 2]) return false;
  }
  return true;
}

bool meets_padding(const op::Window& window, const Shape& input, const Shape& output) {
  return !ends_inside(window, input, output, false) ||
         std::ranges::any_of(window,
                             [](const op::WindowAxis& axis) { return axis.pad_begin != 0; });
}

op::Window without_idle_fields(op::Window window) {
  for (op::WindowAxis& axis : window) {
    axis.pad_end = 0;
    if (axis.size == 1) axis.dilation = 1;
  }
  return window;
}

}  // namespace exactq::prover::pairing
