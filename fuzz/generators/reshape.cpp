#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {
namespace {

// [x.shape[0], -1], by the chain of nodes that exporters leave.
Flow reshape_by_chain(Draft& draft, const Flow& x) {
  const std::string batch =
      draft.node("Gather", {draft.node("Shape", {x.name}), draft.builder.integers({0})});
  const std::string target =
      draft.node("Concat", {batch, draft.builder.integers({-1})}, {{"axis", int64_t{0}}});
  return x.moved(draft.node("Reshape", {x.name, target}), {x.shape[0], x.size() / x.shape[0]});
}

}  // namespace

Flow add_reshape(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_movable(draft);
  if (choose.one_in(8)) return reshape_by_chain(draft, x);
  const int64_t rank = choose.between(1, 4);
  const Shape shape = choose_factors(choose, x.size(), rank);
  Integers stated = shape;
  if (shape[0] == x.shape[0] && choose.one_in(2)) stated[0] = 0;
  if (choose.one_in(2)) stated[choose.below(rank)] = -1;
  const std::string target =
      choose.one_in(16) ? draft.input("shape", Tensor::of_integers(DataType::Int64, {rank}, stated))
                        : draft.builder.integers(stated);
  return x.moved(draft.node("Reshape", {x.name, target}), shape);
}

Flow add_flatten(Draft& draft) {
  const Flow x = take_movable(draft);
  const int64_t axis = draft.choose.below(x.rank());
  const int64_t rows = split_at(x.shape, static_cast<int>(axis)).outer;
  return x.moved(draft.node("Flatten", {x.name}, {{"axis", draft.spelling_of(axis, x.rank())}}),
                 {rows, x.size() / rows});
}

Flow add_squeeze(Draft& draft) {
  const Flow x = take_movable(draft, {0, 4});
  Shape shape = x.shape;
  const auto unit = std::ranges::find(shape, 1);
  const bool squeezes = unit != shape.end() && !draft.choose.one_in(3);
  const int64_t axis = squeezes ? unit - shape.begin() : draft.choose.below(x.rank() + 1);
  squeezes ? shape.erase(unit) : shape.insert(shape.begin() + axis, 1);
  Names inputs{x.name};
  Attributes attributes;
  draft.add_list("axes", {draft.spelling_of(axis, std::max(x.rank(), std::ssize(shape)))}, 13,
                 inputs, attributes);
  return x.moved(
      draft.node(squeezes ? "Squeeze" : "Unsqueeze", std::move(inputs), std::move(attributes)),
      shape);
}

}  // namespace exactq::fuzz
