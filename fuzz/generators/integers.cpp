#include "fuzz/generators/families.hpp"

namespace exactq::fuzz {

Flow from_int32(Draft& draft, const Flow& sums, double scale) {
  Choices& choose = draft.choose;
  if (choose.one_in(3)) draft.builder.output(sums.name, DataType::Int32, sums.shape);
  const std::string step = draft.real(near_scale(scale, draft.habits.float_type));
  if (!choose.one_in(2))
    return sums.moved(draft.node("DequantizeLinear", {sums.name, step}), sums.shape);
  return sums.moved(draft.node("Mul", {draft.cast(sums.name, draft.habits.float_type), step}),
                    sums.shape);
}

// Plain integer operators on widened codes.
Flow add_integer_arithmetic(Draft& draft) {
  Choices& choose = draft.choose;
  const Flow x = take_bytes(draft, kWithAxes);
  const bool is_wide = choose.one_in(3);
  DataType type = is_wide ? DataType::Int64 : DataType::Int32;
  Names inputs{x.name};
  Attributes attributes;
  const std::string op_type = choose.pick({"Add", "Sub", "Mul", "Div", "Max", "Min", "Abs", "Neg",
                                           "CumSum", "Mod", "BitShift", "Sign"});
  if (op_type == "BitShift") {
    type = is_wide ? DataType::UInt64 : DataType::UInt32;
    attributes["direction"] = std::string(choose.pick({"LEFT", "RIGHT"}));
  }
  if (op_type == "CumSum") {
    // Its cost grows with the square of the axis's length.
    const int64_t axis = choose.below(x.rank());
    if (x.shape[axis] > 1000) return x;
    inputs.push_back(draft.builder.scalar(DataType::Int64, axis));
  } else if (op_type != "Abs" && op_type != "Neg" && op_type != "Sign") {
    const bool divides = op_type == "Div" || op_type == "Mod" || op_type == "BitShift";
    const Range range = divides            ? Range{1, 3}
                        : choose.one_in(8) ? range_of(DataType::Int32)
                                           : Range{-3, 3};
    inputs.push_back(draft.parameter(
        "c", random_integers(choose, type, choose_broadcast(choose, x.shape), range)));
  }
  inputs[0] = draft.cast(x.name, type);
  std::string result = draft.node(op_type, std::move(inputs), std::move(attributes));
  if (type != DataType::Int32) result = draft.cast(result, DataType::Int32);
  return from_int32(draft, {result, x.shape, Extent::around(0, 512 * std::fabs(step_of(x)))},
                    step_of(x));
}

// Adds each element's position, as a constant that must be folded.
Flow add_positions(Draft& draft) {
  const Flow x = take(draft, kWithAxes);
  const auto whole = [&](int64_t value) { return draft.builder.scalar(DataType::Int64, value); };
  const std::string positions =
      draft.node("Range", {whole(0), draft.node("Size", {x.name}), whole(1)});
  const std::string shaped = draft.node(
      "Reshape", {draft.cast(positions, draft.habits.float_type), draft.node("Shape", {x.name})});
  const Extent added{0, x.extent.radius()};
  const std::string offsets =
      draft.node("Mul", {shaped, draft.real(added.high / static_cast<double>(x.size()))});
  return x.mapped(draft.node("Add", {x.name, offsets}), sum_of(x.extent, added));
}

}  // namespace exactq::fuzz
