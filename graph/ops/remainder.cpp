#include "graph/ops/readers.hpp"
#include "graph/ops/steps.hpp"

// The integer operators that divide and round down.
namespace exactq::ops {
namespace {

using enum op::Binary::Kind;

// Div truncates. Where the signs differ, a dividend one nearer to zero gives one above the floor.
Operand floor_divide(NodeReader& node, const Operand& a, const Operand& b) {
  if (!is_signed(a.type)) return binary(node, Div, a, b);
  const Operand zero = node.filled(a.type, {}, 0);
  const auto have_signs = [&](op::Binary::Kind of_a, op::Binary::Kind of_b) {
    const Operand first = binary(node, of_a, a, zero);
    return cast(node, binary(node, And, first, binary(node, of_b, b, zero)), a.type);
  };
  const Operand up = have_signs(Less, Greater);
  const Operand down = have_signs(Greater, Less);
  const Operand nearer = binary(node, Sub, binary(node, Add, a, up), down);
  return binary(node, Sub, binary(node, Sub, binary(node, Div, nearer, b), up), down);
}

// The entry for each amount. One that is negative or past the type's width counts as that width.
Operand by_amount(NodeReader& node, const Operand& amounts,
                  const std::function<uint64_t(int)>& entry) {
  const int width = bit_width(amounts.type);
  const Operand last = node.filled(amounts.type, {}, width);
  Operand places = binary(node, Min, amounts, last);
  if (is_signed(amounts.type))
    places =
        where(node, binary(node, Less, amounts, node.filled(amounts.type, {}, 0)), last, places);
  Integers entries;
  for (int amount = 0; amount <= width; ++amount)
    entries.push_back(static_cast<int64_t>(entry(amount)));
  const Operand table = node.constant(Tensor::of_integers(amounts.type, {width + 1}, entries));
  const Operand indices = cast(node, places, Int64);
  return node.emit(op::Gather{0}, {table, indices}, amounts.type, amounts.shape);
}

}  // namespace

void read_mod(NodeReader& node) {
  const Operand a = node.input(0);
  const Operand b = node.input(1);
  if (is_float(a.type)) throw Unsupported("floats are not supported");
  const Operand quotient = node.flag("fmod") ? binary(node, Div, a, b) : floor_divide(node, a, b);
  node.output(binary(node, Sub, a, binary(node, Mul, quotient, b)));
}

void read_bit_shift(NodeReader& node) {
  const Operand x = node.input(0);
  const Operand amounts = node.input(1);
  const auto direction = node.required<std::string>("direction");
  const int width = bit_width(x.type);
  if (direction == "LEFT") {
    const auto factor = [&](int amount) { return amount < width ? uint64_t{1} << amount : 0; };
    return node.output(binary(node, Mul, x, by_amount(node, amounts, factor)));
  }
  if (direction != "RIGHT") throw BadInput("attribute 'direction' must be LEFT or RIGHT");
  // The type holds no higher power of two, and one more halving leaves the sign alone.
  const int highest = width - (is_signed(x.type) ? 2 : 1);
  const auto divisor = [&](int amount) { return uint64_t{1} << std::min(amount, highest); };
  const auto rest = [&](int amount) { return amount > highest ? 2 : 1; };
  const Operand quotient = floor_divide(node, x, by_amount(node, amounts, divisor));
  node.output(floor_divide(node, quotient, by_amount(node, amounts, rest)));
}

}  // namespace exactq::ops
