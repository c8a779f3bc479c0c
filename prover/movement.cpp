#include "prover/movement.hpp"

#include <algorithm>

namespace exactq::prover {

int64_t source_of(const op::Move& move, int64_t index) {
  int64_t source = 0;
  for (auto table = move.offsets.rbegin(); table != move.offsets.rend(); ++table) {
    const int64_t offset = (*table)[index % std::ssize(*table)];
    if (offset == op::Move::kFill) return op::Move::kFill;
    source += offset;
    index /= std::ssize(*table);
  }
  return source;
}

bool has_fill(const op::Move& move) {
  return std::ranges::any_of(move.offsets, [](const std::vector<int64_t>& table) {
    return !table.empty() && std::ranges::min(table) < 0;
  });
}

Exacts moved_values(const Exacts& values, const op::Move& move, const Shape& from,
                    const Shape& to) {
  if (is_all(values, 0)) return {};
  if (values.is_scalar() && !has_fill(move)) return Exacts(values.values[0]);
  require(fits(values.shape, from), "a coefficient does not fit its tensor");
  std::vector<Rational> choices = values.values;
  choices.emplace_back(0);
  return chosen(choices, to, [&](int64_t index) {
    const int64_t source = source_of(move, index);
    return source < 0 ? std::ssize(choices) - 1 : broadcast_index(source, values.shape, from);
  });
}

Exacts moved_coefficient(const Exacts& values, const op::Move& move, const Shape& from,
                         const Shape& to) {
  if (values.is_scalar()) return Exacts(values.values[0]);
  op::Move unfilled = move;
  for (std::vector<int64_t>& table : unfilled.offsets)
    std::ranges::replace(table, op::Move::kFill, 0);
  return moved_values(values, unfilled, from, to);
}

Exacts reshaped_values(const Exacts& values, const Shape& from, const Shape& to) {
  if (values.is_scalar()) return Exacts(values.values[0]);
  require(fits(values.shape, from), "a coefficient does not fit its tensor");
  return chosen(values.values, to,
                [&](int64_t index) { return broadcast_index(index, values.shape, from); });
}

op::Move selection(const Shape& from, int axis, int64_t length,
                   const std::function<int64_t(int64_t)>& source) {
  op::Move move{std::vector<std::vector<int64_t>>(from.size())};
  int64_t stride = 1;
  for (int each = static_cast<int>(from.size()) - 1; each >= 0; stride *= from[each--]) {
    move.offsets[each].resize(each == axis ? length : from[each]);
    for (int64_t i = 0; i < std::ssize(move.offsets[each]); ++i) {
      move.offsets[each][i] = std::max(stride * (each == axis ? source(i) : i), op::Move::kFill);
    }
  }
  return move;
}

}  // namespace exactq::prover
