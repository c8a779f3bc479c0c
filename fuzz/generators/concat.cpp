#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {

Flow add_concat(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take(draft, kWithAxes);
  const int64_t axis = choose.below(x.rank());
  Names parts{x.name};
  Flow y = x;
  for (int64_t rest = choose.pick({1, 1, 1, 2, 1, 1, 2, 0}); rest > 0; --rest) {
    const int64_t room = room_for(draft, with_size(x.shape, axis, 1)) - y.shape[axis];
    const int64_t length =
        room >= x.shape[axis] && choose.one_in(2) ? x.shape[axis] : choose_length(draft, room);
    const Flow part =
        partner(draft, with_size(x.shape, axis, length), similar_to(choose, x.extent));
    parts.insert(parts.begin() + choose.below(std::ssize(parts) + 1), part.name);
    y.shape[axis] += length;
    y.extent = hull(y.extent, part.extent);
  }
  y.name = draft.node("Concat", std::move(parts), {{"axis", draft.spelling_of(axis, x.rank())}});
  return y;
}

}  // namespace exactq::fuzz
