#include "prover/pairing/executor.hpp"

#include <algorithm>

#include "prover/pairing/elementwise.hpp"
#include "prover/pairing/mixing.hpp"
#include "prover/pairing/products.hpp"

namespace exactq::prover::pairing {

bool Executor::has_bounds(const Sum& sum) const {
  return std::ranges::all_of(
      sum.terms, [&](const auto& term) { return algebra_[term.first].bounds.has_value(); });
}

MaybeSymbol Executor::movement(const Operator& op, const Symbols& in, const Shape& shape) {
  if (std::holds_alternative<op::Reshape>(op)) return moved(algebra_, in[0], {}, shape);
  const auto* move = std::get_if<op::Move>(&op);
  const Sum fill = in.size() > 1 ? in[1].term.sum : Sum();
  if (move == nullptr || !fill.terms.empty() || element_count(in[0].shape) == 0 ||
      (!is_all(fill.constant, 0) && !has_bounds(in[0].term.sum))) {
    return std::nullopt;
  }
  return moved(algebra_, in[0], order_of(*move), shape, fill.constant.values[0]);
}

Symbol Executor::affine(const op::Affine& op, Symbols in, const Shape& shape) {
  for (const Exacts& scale : op.scales) in.push_back(Symbol::of(scale));
  in.push_back(Symbol::of(op.offset));
  const auto [frame, sums] = aligned(algebra_, in, shape);
  Sum total = sums.back();
  for (size_t i = 0; i < op.scales.size(); ++i)
    total = std::move(total) + sums[i] * sums[op.scales.size() + i].constant;
  return frame.with(with_products_joined(algebra_, normalized(std::move(total))));
}

MaybeSymbol Executor::exact(const Operator& op, const Symbols& in, const Shape& shape) {
  if (!std::ranges::all_of(in, [&](const Symbol& x) { return has_bounds(x.term.sum); }))
    return std::nullopt;
  if (const auto* sum = std::get_if<op::Affine>(&op)) return affine(*sum, in, shape);
  if (!is_elementwise(op)) return mixed(algebra_, op, in, shape);
  const auto [frame, sums] = aligned(algebra_, in, shape);
  const MaybeSum result = Elementwise(algebra_, frame.term.shape).exact(op, sums);
  return result ? MaybeSymbol(frame.with(with_products_joined(algebra_, *result))) : std::nullopt;
}

}  // namespace exactq::prover::pairing
