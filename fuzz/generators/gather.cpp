#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {

Flow add_gather(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_movable(draft, {1, 4});
  const int64_t axis = choose.below(x.rank());
  const Attributes attributes{{"axis", draft.spelling_of(axis, x.rank())}};
  const int64_t count = choose_length(draft, room_for(draft, with_size(x.shape, axis, 1)));
  const auto indices_of = [&](const Shape& shape) {
    const DataType type = choose.pick({DataType::Int64, DataType::Int32});
    return random_integers(choose, type, shape,
                           {draft.has_opset(11) ? -x.shape[axis] : 0, x.shape[axis] - 1});
  };
  if (draft.has_opset(11) && choose.one_in(5)) {
    const Shape shape = with_size(x.shape, axis, count);
    return x.moved(draft.node("GatherElements", {x.name, draft.builder.constant(indices_of(shape))},
                              attributes),
                   shape);
  }
  const Shape index_shape =
      choose.one_in(6) ? Shape{} : choose_factors(choose, count, choose.between(1, 2));
  Tensor indices = indices_of(index_shape);
  const bool at_run_time = choose.one_in(2);
  if (at_run_time && choose.one_in(32)) indices.set_integer(0, x.shape[axis]);
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), index_shape.begin(), index_shape.end());
  const std::string name =
      at_run_time ? draft.input("indices", indices) : draft.builder.constant(indices, "indices");
  return x.moved(draft.node("Gather", {x.name, name}, attributes), shape);
}

}  // namespace exactq::fuzz
