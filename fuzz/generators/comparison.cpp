#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {
namespace {

std::string comparison_of(Draft& draft, const Flow& x) {
  Choices& choose = draft.choose;
  if (choose.one_in(16)) return draft.node("IsNaN", {x.name});
  const Flow y = partner(draft, choose_broadcast(choose, x.shape), x.extent);
  const char* op_type =
      draft.has_opset(12)
          ? choose.pick({"Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal"})
          : choose.pick({"Less", "Greater"});
  return draft.node(op_type, {x.name, y.name});
}

std::string condition_on(Draft& draft, const Flow& x) {
  Choices& choose = draft.choose;
  const std::string first = choose.one_in(4) ? new_mask(draft, x.shape) : comparison_of(draft, x);
  if (!choose.one_in(3)) return first;
  if (choose.one_in(4)) return draft.node("Not", {first});
  const std::string second = new_mask(draft, choose_broadcast(choose, x.shape));
  return draft.node(choose.pick({"And", "Or", "Xor"}), {first, second});
}

}  // namespace

std::string new_mask(Draft& draft, const Shape& shape) {
  Tensor mask = random_integers(draft.choose, DataType::Bool, shape, {0, 1});
  mask.set_integer(0, 1);
  return draft.choose.one_in(2) ? draft.input("mask", mask) : draft.builder.constant(mask, "mask");
}

Flow add_where(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take(draft);
  const std::string condition = condition_on(draft, x);
  if (choose.one_in(6)) {
    const std::string kept = draft.cast(condition, draft.habits.float_type);
    return x.mapped(draft.node("Mul", {x.name, kept}), hull(x.extent, {0, 0}));
  }
  const Shape shape = choose_broadcast(choose, x.shape);
  const Flow y = partner(draft, shape, similar_to(choose, x.extent));
  return x.mapped(draft.node("Where", {condition, x.name, y.name}), hull(x.extent, y.extent));
}

}  // namespace exactq::fuzz
