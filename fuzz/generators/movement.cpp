#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {

Flow add_transpose(Draft& draft) {
  const Flow x = take_movable(draft, {2, 5});
  if (draft.choose.one_in(8))
    return x.moved(draft.node("Transpose", {x.name}), {x.shape.rbegin(), x.shape.rend()});
  const Integers order = choose_permutation(draft.choose, x.rank());
  Shape shape;
  for (const int64_t axis : order) shape.push_back(x.shape[axis]);
  return x.moved(draft.node("Transpose", {x.name}, {{"perm", order}}), shape);
}

Flow add_repeat(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_movable(draft, {1, 4});
  const int64_t times = choose_length(draft, std::min<int64_t>(room_for(draft, x.shape), 4));
  const int64_t axis = choose.below(x.rank());
  const Integers repeats = with_size(Shape(x.rank(), 1), axis, times);
  Shape shape = with_size(x.shape, axis, x.shape[axis] * times);
  if (choose.one_in(2))
    return x.moved(draft.node("Tile", {x.name, draft.builder.integers(repeats)}), shape);
  if (x.shape[axis] != 1) {
    shape = x.shape;
    shape.insert(shape.begin(), times);
  }
  return x.moved(draft.node("Expand", {x.name, draft.builder.integers(shape)}), shape);
}

Flow add_depth_and_space(Draft& draft) {
  Choices& choose = draft.choose;
  Flow x = take_movable(draft, {4, 4});
  const int64_t side = choose.one_in(6) ? 3 : 2;
  const bool to_space = choose.one_in(2);
  const Shape multiples = to_space ? Shape{1, side * side, 1, 1} : Shape{1, 1, side, side};
  Shape shape = x.shape;
  Integers pads(8);
  for (size_t axis = 0; axis < 4; ++axis)
    shape[axis] += pads[4 + axis] =
        (multiples[axis] - shape[axis] % multiples[axis]) % multiples[axis];
  if (shape != x.shape) {
    Names inputs{x.name};
    Attributes attributes{{"mode", "edge"}};
    draft.add_list("pads", pads, 11, inputs, attributes);
    x = x.moved(draft.node("Pad", std::move(inputs), std::move(attributes)), shape);
  }
  Attributes attributes{{"blocksize", side}};
  if (!to_space) {
    return x.moved(draft.node("SpaceToDepth", {x.name}, attributes),
                   {shape[0], shape[1] * side * side, shape[2] / side, shape[3] / side});
  }
  if (draft.has_opset(11) && choose.one_in(2)) attributes["mode"] = "CRD";
  return x.moved(draft.node("DepthToSpace", {x.name}, attributes),
                 {shape[0], shape[1] / side / side, shape[2] * side, shape[3] * side});
}

Flow add_triangle(Draft& draft) {
  const Flow x = take(draft, {2, 5});
  const std::string diagonal = draft.builder.scalar(DataType::Int64, draft.choose.between(-1, 1));
  return x.mapped(draft.node("Trilu", {x.name, diagonal}, {{"upper", draft.choose.below(2)}}),
                  hull(x.extent, {0, 0}));
}

}  // namespace exactq::fuzz
