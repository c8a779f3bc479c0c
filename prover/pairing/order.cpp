#include "prover/pairing/order.hpp"

namespace exactq::prover::pairing {

Order simplified(Order order, int64_t available) {
  if (!order.sources || std::ssize(*order.sources) != available) return order;
  for (int64_t i = 0; i < available; ++i) {
    if (order[i] != i) return order;
  }
  return {};
}

Order composed(const Order& inner, const Order& outer) {
  if (!inner.sources || !outer.sources) return inner.sources ? inner : outer;
  std::vector<int32_t> sources = *outer.sources;
  for (int32_t& source : sources) source = source < 0 ? source : (*inner.sources)[source];
  return {std::make_shared<std::vector<int32_t>>(std::move(sources))};
}

Order inverted(const Order& permutation) {
  if (!permutation.sources) return {};
  std::vector<int32_t> sources(permutation.sources->size());
  for (int32_t i = 0; i < std::ssize(sources); ++i) sources[permutation[i]] = i;
  return {std::make_shared<std::vector<int32_t>>(std::move(sources))};
}

bool is_permutation(const Order& order, int64_t available) {
  if (!order.sources) return true;
  if (std::ssize(*order.sources) != available) return false;
  std::vector<bool> taken(available);
  for (const int32_t source : *order.sources) {
    if (source < 0 || taken[source]) return false;
    taken[source] = true;
  }
  return true;
}

Order broadcast_order(const Shape& from, const Shape& to) {
  const Shape strides = broadcast_strides(from, to);
  op::Move move{std::vector<std::vector<int64_t>>(to.size())};
  for (size_t axis = 0; axis < to.size(); ++axis) {
    for (int64_t i = 0; i < to[axis]; ++i) move.offsets[axis].push_back(i * strides[axis]);
  }
  return order_of(move);
}

Order order_of(const op::Move& move) {
  std::vector<int32_t> sources{0};
  for (const std::vector<int64_t>& table : move.offsets) {
    std::vector<int32_t> longer;
    longer.reserve(sources.size() * table.size());
    for (const int32_t start : sources) {
      for (const int64_t offset : table) {
        const bool fills = start == op::Move::kFill || offset == op::Move::kFill;
        longer.push_back(static_cast<int32_t>(fills ? op::Move::kFill : start + offset));
      }
    }
    sources = std::move(longer);
  }
  return {std::make_shared<std::vector<int32_t>>(std::move(sources))};
}

Tensor gathered(const Tensor& tensor, const Order& order, const Shape& shape) {
  if (!order.sources) return tensor.reshaped(shape);
  Tensor result = Tensor::zeros(tensor.type(), shape);
  with_storage_type(tensor.type(), [&](auto zero) {
    const auto from = tensor.elements<decltype(zero)>();
    const auto to = result.elements<decltype(zero)>();
    for (int64_t i = 0; i < result.size(); ++i) {
      if (order[i] != op::Move::kFill) to[i] = from[order[i]];
    }
  });
  return result;
}

}  // namespace exactq::prover::pairing
