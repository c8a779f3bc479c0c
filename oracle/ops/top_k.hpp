// The best elements along an axis, best first; among equals the first index wins, or the last.
// ONNX is silent on NaN. It counts as larger than any number.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "oracle/cache.hpp"
#include "oracle/ops/operands.hpp"

namespace exactq::oracle {

// The positions of the best values, best first; none if enclosures leave that open.
template <class Number>
std::vector<int64_t> best_positions(const std::vector<Number>& values, const op::TopK& op) {
  const auto order = [&](int64_t a, int64_t b) {
    const Order found = compare(values[a], values[b]);
    return found == Order::Unordered ? order_of(is_nan(values[a]), is_nan(values[b])) : found;
  };
  const auto wins = [&](int64_t a, int64_t b, Order found) {
    if (found == Order::Less || found == Order::Greater)
      return (found == Order::Greater) == op.largest;
    return op.last_index_wins ? a > b : a < b;
  };

  // Overlaps among the losers do no harm, so sort first and then check the result. The heap in
  // partial_sort stays within bounds even where overlaps make the order inconsistent.
  std::vector<int64_t> positions(values.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::partial_sort(positions.begin(), positions.begin() + op.count, positions.end(),
                    [&](int64_t a, int64_t b) { return wins(a, b, order(a, b)); });
  for (int64_t rank = 1; rank < std::ssize(positions); ++rank) {
    const int64_t better = positions[std::min(rank, op.count) - 1];
    const Order found = order(better, positions[rank]);
    if (found == Order::Unknown || !wins(better, positions[rank], found)) return {};
  }
  positions.resize(op.count);
  return positions;
}

template <class Number>
auto formula(const op::TopK& op, const Operands<Number>& in) {
  return [op, x = in[0], split = split_at(in.site.shape(0), op.axis),
          lanes = Cache<std::vector<int64_t>>()](int64_t index) mutable {
    const int64_t line = index / split.inner;
    const int64_t start = line / op.count * split.length * split.inner + index % split.inner;
    const std::vector<int64_t>& best = lanes.get(start, [&] {
      std::vector<Number> values;
      values.reserve(split.length);
      for (int64_t k = 0; k < split.length; ++k) values.push_back(x->at(start + k * split.inner));
      const std::vector<int64_t> positions = best_positions(values, op);
      return std::vector(positions.begin(), positions.end());  // Without the spare capacity.
    });
    if (best.empty()) return Number::unknown();
    const int64_t position = best[line % op.count];
    if (op.kind == op::TopK::Indices) return Number::of_integer(position, true);
    return x->at(start + position * split.inner);
  };
}

}  // namespace exactq::oracle
