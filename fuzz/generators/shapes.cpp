#include "fuzz/generators/shapes.hpp"

#include <numeric>

namespace exactq::fuzz {

int64_t choose_length(Draft& draft, int64_t most) {
  Choices& choose = draft.choose;
  const bool is_large = draft.habits.is_large();
  if (most >= 9 && choose.below(4) >= (is_large ? 1 : 3)) {
    const int64_t widths = std::min<int64_t>((most - 1) / 8, is_large ? 17 : 8);
    const int64_t multiple = 8 * choose.between(1, widths);
    return multiple + choose.pick({0, 1, -1});
  }
  const int64_t few = is_large ? choose.between(2, 16) : choose.pick({2, 3, 4, 1, 5, 3, 4, 6});
  return std::clamp<int64_t>(most, 1, few);
}

Shape choose_shape(Draft& draft, int64_t rank) {
  Shape shape(rank, 1);
  if (rank > 0 && draft.habits.is_large() && draft.choose.one_in(12)) {
    // Long enough for a sum of products of bytes to leave int32.
    const int64_t axis = rank > 2 && draft.choose.one_in(2) ? 1 : rank - 1;
    return with_size(shape, axis, draft.choose.between(33000, 70000));
  }
  int64_t room = draft.habits.most_elements;
  // The channels come first and the batch last, which leaves the batch small.
  for (int64_t i = 1; i <= rank; ++i) {
    const bool is_batch = i == rank && rank > 2;
    const int64_t reserved = int64_t{1} << std::max<int64_t>(rank - i - 1, 0);
    shape[i % rank] = is_batch ? draft.choose.between(1, std::min<int64_t>(room, 2))
                               : choose_length(draft, room / reserved);
    room /= shape[i % rank];
  }
  return shape;
}

Shape choose_factors(Choices& choose, int64_t count, int64_t rank) {
  Shape shape(rank, 1);
  for (int64_t prime = 2; count > 1; ++prime) {
    for (; count % prime == 0; count /= prime) {
      shape[choose.between(rank > 2 && !choose.one_in(4) ? 1 : 0, rank - 1)] *= prime;
    }
  }
  return shape;
}

Shape choose_broadcast(Choices& choose, const Shape& shape) {
  if (shape.empty() || !choose.one_in(2)) return shape;
  const int64_t rank = std::ssize(shape);
  const int64_t kept = choose.below(rank + 1);
  const bool keeps_more = choose.one_in(3);
  Shape result(rank, 1);
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (axis == kept || (keeps_more && choose.one_in(2))) result[axis] = shape[axis];
  }
  if (choose.one_in(2)) {
    result.erase(result.begin(),
                 std::ranges::find_if(result, [](int64_t size) { return size > 1; }));
  }
  return result;
}

Integers choose_permutation(Choices& choose, int64_t count) {
  Integers order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = count - 1; i > 0; --i) std::swap(order[i], order[choose.below(i + 1)]);
  return order;
}

int64_t room_for(const Draft& draft, const Shape& shape) {
  return std::max<int64_t>(2 * draft.habits.most_elements / element_count(shape), 1);
}

int64_t choose_channels(Draft& draft, const Shape& one_channel, int64_t depth) {
  const int64_t most_weights = 32 * draft.habits.most_elements;
  return choose_length(draft, std::min(room_for(draft, one_channel), most_weights / depth));
}

}  // namespace exactq::fuzz
