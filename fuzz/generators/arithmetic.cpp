#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {
namespace {

// It broadcasts against x, and may widen one of x's unit axes.
Flow second_operand(Draft& draft, const Flow& x, Extent extent) {
  Shape shape = choose_broadcast(draft.choose, x.shape);
  const auto unit = std::ranges::find(x.shape, 1);
  if (shape.size() == x.shape.size() && unit != x.shape.end() && draft.choose.one_in(4))
    shape[unit - x.shape.begin()] = choose_length(draft, room_for(draft, x.shape));
  return partner(draft, shape, extent);
}

Flow combined(Draft& draft, const std::string& op_type, const Flow& a, const Flow& b,
              Extent extent) {
  return {draft.node(op_type, {a.name, b.name}), broadcast(a.shape, b.shape).value(), extent,
          a.quantization};
}

Flow commuted(Draft& draft, const std::string& op_type, const Flow& a, const Flow& b,
              Extent extent) {
  return draft.choose.one_in(4) ? combined(draft, op_type, b, a, extent)
                                : combined(draft, op_type, a, b, extent);
}

Flow sum_of_several(Draft& draft, const Flow& x) {
  Names terms{x.name};
  Extent total = x.extent;
  for (int64_t rest = draft.choose.pick({2, 1, 3, 0}); rest > 0; --rest) {
    const Shape shape = choose_broadcast(draft.choose, x.shape);
    const Flow term = partner(draft, shape, similar_to(draft.choose, x.extent));
    terms.push_back(term.name);
    total = sum_of(total, term.extent);
  }
  if (!draft.choose.one_in(3)) return x.mapped(draft.node("Sum", terms), total);
  return x.mapped(draft.node("Mean", terms), scaled(total, 1 / static_cast<double>(terms.size())));
}

}  // namespace

Flow add_sum(Draft& draft) {
  const Flow x = take(draft);
  if (draft.choose.one_in(8)) return sum_of_several(draft, x);
  const Flow y = second_operand(draft, x, similar_to(draft.choose, x.extent));
  if (!draft.choose.one_in(4)) return commuted(draft, "Add", x, y, sum_of(x.extent, y.extent));
  return combined(draft, "Sub", x, y, sum_of(x.extent, scaled(y.extent, -1)));
}

Flow add_product(Draft& draft) {
  const Flow x = take(draft);
  if (!draft.choose.one_in(3)) {
    const Flow y = second_operand(draft, x, {-1.5, 1.5});
    return commuted(draft, "Mul", x, y, product_of(x.extent, y.extent));
  }
  const Flow y = draft.choose.one_in(2)
                     ? made_positive(draft, second_operand(draft, x, {-2, 2}))
                     : new_floats(draft, choose_broadcast(draft.choose, x.shape), {0.5, 3});
  return combined(draft, "Div", x, y, product_of(x.extent, {1 / y.extent.high, 1 / y.extent.low}));
}

Flow add_extreme(Draft& draft) {
  const Flow x = take(draft);
  const Flow y = second_operand(draft, x, similar_to(draft.choose, x.extent));
  return commuted(draft, draft.choose.pick({"Max", "Min"}), x, y, hull(x.extent, y.extent));
}

Flow add_power(Draft& draft) {
  const double exponent = draft.choose.pick({2.0, 3.0, 2.0, 1.0, 0.5, -1.0, 1.5, -0.3});
  const Flow taken = take(draft);
  const bool is_natural = exponent > 0 && exponent == std::floor(exponent);
  const Flow x = is_natural ? taken : made_positive(draft, taken);
  const std::string power =
      is_natural && draft.has_opset(12) && draft.choose.one_in(4)
          ? draft.builder.scalar(DataType::Int64, static_cast<int64_t>(exponent))
      : !is_natural && draft.choose.one_in(4) ? partner(draft, x.shape, {-1, 1}).name
                                              : draft.real(exponent);
  return x.mapped(draft.node("Pow", {x.name, power}),
                  x.extent.through([&](double base) { return std::pow(base, exponent); }));
}

}  // namespace exactq::fuzz
