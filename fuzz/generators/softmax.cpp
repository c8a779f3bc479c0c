#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {
namespace {

// An attention mask along `axis`, which hides by minus infinity or by a huge finite number.
Flow masked(Draft& draft, const Flow& x, int64_t axis) {
  Choices& choose = draft.choose;
  const DataType type = draft.habits.float_type;
  const auto hidden =
      choose.pick<double>({-INFINITY, -format_of(type).max, near_value(-10000, type)});
  Shape shape(x.rank() - axis, 1);
  shape[0] = x.shape[axis];
  if (choose.one_in(2))
    return x.moved(draft.node("Where", {new_mask(draft, shape), x.name, draft.real(hidden)}),
                   x.shape);
  Random random = choose.stream();
  Tensor mask = Tensor::zeros(type, shape);
  for (int64_t i = choose.one_in(8) ? 0 : 1; i < mask.size(); ++i)
    mask.set_real(i, random.below(2) == 0 ? hidden : 0);
  const std::string name =
      choose.one_in(2) ? draft.input("mask", mask) : draft.builder.constant(mask, "mask");
  return x.moved(draft.node("Add", {x.name, name}), x.shape);
}

}  // namespace

Extent softmax_extent(Extent logits, int64_t length) {
  return {0, std::min(1.0, 1.5 * std::exp(std::min(logits.radius(), 20.0)) /
                               static_cast<double>(length))};
}

Flow add_softmax(Draft& draft) {
  Choices& choose = draft.choose;
  Flow x = take(draft, kWithAxes);
  const int64_t axis = choose.one_in(2) ? choose.below(x.rank()) : x.rank() - 1;
  if (choose.one_in(4)) x = masked(draft, x, axis);
  const auto first = static_cast<int>(axis);
  const int64_t length =
      split_at(x.shape, first, draft.has_opset(13) ? first + 1 : static_cast<int>(x.rank())).length;
  const Attributes attributes{{"axis", draft.spelling_of(axis, x.rank())}};
  if (!choose.one_in(4))
    return x.mapped(draft.node("Softmax", {x.name}, attributes), softmax_extent(x.extent, length));
  return x.mapped(draft.node("LogSoftmax", {x.name}, attributes),
                  {-2 * x.extent.radius() - std::log(length), 0});
}

}  // namespace exactq::fuzz
