#include "rewriter/export/integers.hpp"

#include <algorithm>
#include <numeric>

#include "rewriter/plan/ranges.hpp"

namespace exactq::exporter {
namespace {

using enum DataType;
using plan::hull;
using Wide = __int128;

// Half of int64's range, which leaves room for a shift.
Range checked(Wide low, Wide high) {
  constexpr Wide kLimit = Wide{1} << 62;
  if (low < -kLimit || high > kLimit) throw Inexpressible{"its integers outgrow int64"};
  return {static_cast<int64_t>(low), static_cast<int64_t>(high)};
}

Range elements_of(Range range, int64_t shift) {
  return checked(Wide{range.low} - shift, Wide{range.high} - shift);
}

bool is_constant(const Integers& x, int64_t value) {
  return x.values && x.values->is_scalar() && x.range.low == value;
}

// A type to compute in. What is in int64 already stays there.
DataType working_type(Range range, const Integers& a, const Integers& b) {
  const bool is_wide = a.holding.type == Int64 || b.holding.type == Int64;
  return is_wide ? Int64 : plain_holding(range).type;
}

Integers binary(FragmentWriter& writer, const std::string& op_type, const Integers& a,
                const Integers& b, Range range) {
  const Holding holding{working_type(hull(range, hull(a.range, b.range)), a, b)};
  return {writer.node(op_type, {held(writer, a, holding), held(writer, b, holding)}), holding,
          range, broadcast(a.shape, b.shape).value()};
}

}  // namespace

Integers known(Constant values) {
  return {.range = values.range(), .shape = values.elements.shape(), .values = std::move(values)};
}

Integers known(const Array<int64_t>& values) {
  return known(Constant{Tensor::of_integers(Int64, values.shape, values.values)});
}

Integers known_as(Constant values, Shape shape) {
  values.elements = values.elements.reshaped(std::move(shape));
  return known(std::move(values));
}

Integers numbered(const Shape& shape) {
  std::vector<int64_t> numbers(element_count(shape));
  std::iota(numbers.begin(), numbers.end(), 0);
  return known(Array(shape, std::move(numbers)));
}

Range hull_of(const std::vector<Integers>& all) {
  Range range = all.front().range;
  for (const Integers& x : all) range = hull(range, x.range);
  return range;
}

Holding plain_holding(Range range) { return {range_of(Int32).contains(range) ? Int32 : Int64}; }

Holding shared_holding(const std::vector<Integers>& all) {
  const Range range = hull_of(all);
  for (const Integers& x : all) {
    const auto [type, shift] = x.holding;
    if (!x.values && (type == UInt8 || type == Int8 || type == Int32) &&
        range_of(type).contains(elements_of(range, shift))) {
      return x.holding;
    }
  }
  return plain_holding(range);
}

std::string held(FragmentWriter& writer, const Integers& x, Holding holding) {
  if (x.values) return writer.constant(x.values->tensor(holding.type, holding.shift));
  const int64_t amount = x.holding.shift - holding.shift;
  if (amount == 0) return writer.cast(x.name, x.holding.type, holding.type);
  const Range both =
      hull(elements_of(x.range, x.holding.shift), elements_of(x.range, holding.shift));
  const DataType type =
      holding.type == Int64 ? Int64 : plain_holding(hull(both, {amount, amount})).type;
  const std::string sum =
      writer.node("Add", {writer.cast(x.name, x.holding.type, type), writer.scalar(type, amount)});
  return writer.cast(sum, type, holding.type);
}

Integers converted(FragmentWriter& writer, const Integers& x, Holding holding) {
  return {held(writer, x, holding), holding, x.range, x.shape};
}

Integers add(FragmentWriter& writer, const Integers& a, const Integers& b) {
  const Range range = checked(Wide{a.range.low} + b.range.low, Wide{a.range.high} + b.range.high);
  if (b.values && b.values->is_scalar() && b.shape.size() <= a.shape.size()) {
    Integers sum = a;
    sum.range = range;
    (a.values ? sum.values->shift : sum.holding.shift) += b.range.low;
    return sum;
  }
  if (a.values && b.values)
    return known(map_arrays<int64_t>(std::plus<>(), a.values->array(), b.values->array()));
  if (a.values) return add(writer, b, a);
  return binary(writer, "Add", a, b, range);
}

Integers multiply(FragmentWriter& writer, const Integers& a, const Integers& b) {
  const auto [low, high] =
      std::minmax({Wide{a.range.low} * b.range.low, Wide{a.range.low} * b.range.high,
                   Wide{a.range.high} * b.range.low, Wide{a.range.high} * b.range.high});
  const Range range = checked(low, high);
  if (a.values && b.values) {
    return known(map_arrays<int64_t>(std::multiplies<>(), a.values->array(), b.values->array()));
  }
  return is_constant(b, 1) ? a : binary(writer, "Mul", a, b, range);
}

Integers divide(FragmentWriter& writer, const Integers& x, int64_t divisor) {
  const auto quotient = [&](int64_t value) { return value / divisor - (value % divisor < 0); };
  if (x.values) return known(map_arrays<int64_t>(quotient, x.values->array()));
  // Div truncates, which rounds down only what is not negative.
  const Integers lowest = known(std::min<int64_t>(quotient(x.range.low), 0));
  const Integers raised = add(writer, x, multiply(writer, lowest, known(-divisor)));
  return add(writer, divide_positive(writer, raised, known(divisor)), lowest);
}

Integers divide_positive(FragmentWriter& writer, const Integers& x, const Integers& divisor) {
  return binary(writer, "Div", x, divisor,
                {x.range.low / divisor.range.high, x.range.high / divisor.range.low});
}

Integers remainder(FragmentWriter& writer, const Integers& x, const Integers& quotient,
                   int64_t divisor) {
  Integers rest = add(writer, x, multiply(writer, quotient, known(-divisor)));
  if (!rest.values) rest.range = {0, divisor - 1};
  return rest;
}

Integers larger(FragmentWriter& writer, const Integers& a, const Integers& b) {
  return binary(writer, "Max", a, b,
                {std::max(a.range.low, b.range.low), std::max(a.range.high, b.range.high)});
}

Integers smaller(FragmentWriter& writer, const Integers& a, const Integers& b) {
  return binary(writer, "Min", a, b,
                {std::min(a.range.low, b.range.low), std::min(a.range.high, b.range.high)});
}

Integers clamped(FragmentWriter& writer, const Integers& x, const Array<Range>& bounds) {
  if (std::ranges::all_of(bounds.values, [&](Range each) { return each.contains(x.range); })) {
    return x;
  }
  const Range first = bounds.values[0];
  if (std::ranges::count(bounds.values, first) != std::ssize(bounds.values)) {
    const auto side = [&](int64_t Range::* end) {
      return known(map_arrays<int64_t>([&](Range each) { return each.*end; }, bounds));
    };
    return smaller(writer, larger(writer, x, side(&Range::low)), side(&Range::high));
  }
  const Range range{std::clamp(x.range.low, first.low, first.high),
                    std::clamp(x.range.high, first.low, first.high)};
  const Integers low = known(range.low);
  const Integers high = known(range.high);
  const Holding holding = x.holding.type == Int64 ? Holding{Int64} : shared_holding({x, low, high});
  return {writer.node("Clip", {held(writer, x, holding), held(writer, low, holding),
                               held(writer, high, holding)}),
          holding, range, x.shape};
}

Integers is_less(FragmentWriter& writer, const Integers& a, const Integers& b) {
  Integers result = binary(writer, "Less", a, b, {0, 1});
  result.holding = {Bool};
  return result;
}

Integers choose(FragmentWriter& writer, const Integers& condition, const Integers& a,
                const Integers& b) {
  const Range range = hull(a.range, b.range);
  const Holding holding = plain_holding(range);
  return {writer.node("Where", {held(writer, condition, {Bool}), held(writer, a, holding),
                                held(writer, b, holding)}),
          holding, range, broadcast(condition.shape, broadcast(a.shape, b.shape).value()).value()};
}

Integers as_table(FragmentWriter& writer, const std::vector<int64_t>& entries) {
  const Integers table = known(Array({std::ssize(entries)}, entries));
  return converted(writer, table, {plan::narrowest_type(table.range)});
}

Integers look_up(FragmentWriter& writer, const Integers& table, const Integers& index) {
  return {writer.node("Gather", {table.name, held(writer, index, {Int32})}), table.holding,
          table.range, index.shape};
}

}  // namespace exactq::exporter
