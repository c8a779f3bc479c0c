#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rewriter/export/constant.hpp"
#include "rewriter/export/fragment.hpp"

// Exact integer arithmetic on a fragment's tensors. Each result takes a type that its range fits,
// so nothing wraps; past int64 these functions throw Inexpressible. Constants are folded.
namespace exactq::exporter {

// How a tensor holds integers: each is the element plus `shift`. So codes stay in their own type
// while zero points come and go.
struct Holding {
  DataType type = DataType::Int32;
  int64_t shift = 0;
};

struct Integers {
  std::string name;  // None for a constant.
  Holding holding;
  Range range;
  Shape shape;
  std::optional<Constant> values;  // Of a constant.
};

Integers known(Constant values);
Integers known(const Array<int64_t>& values);
inline Integers known(int64_t value) { return known(Array(value)); }

// A constant in another shape.
Integers known_as(Constant values, Shape shape);

// 0, 1, 2, ... in row-major order.
Integers numbered(const Shape& shape);

Range hull_of(const std::vector<Integers>& all);

// In int32 or int64, with no shift.
Holding plain_holding(Range range);

// One that suits all of them and that runtimes' movement operators take, with the fewest
// conversions.
Holding shared_holding(const std::vector<Integers>& all);

// The name of a tensor that holds `x` so. Its range must fit.
std::string held(FragmentWriter& writer, const Integers& x, Holding holding);
Integers converted(FragmentWriter& writer, const Integers& x, Holding holding);

Integers add(FragmentWriter& writer, const Integers& a, const Integers& b);
Integers multiply(FragmentWriter& writer, const Integers& a, const Integers& b);

// Rounds down. The divisor is positive.
Integers divide(FragmentWriter& writer, const Integers& x, int64_t divisor);

// The same where `x` is not negative.
Integers divide_positive(FragmentWriter& writer, const Integers& x, const Integers& divisor);

// What is left of `x` after `quotient`, which divide() gave.
Integers remainder(FragmentWriter& writer, const Integers& x, const Integers& quotient,
                   int64_t divisor);

Integers larger(FragmentWriter& writer, const Integers& a, const Integers& b);
Integers smaller(FragmentWriter& writer, const Integers& a, const Integers& b);
Integers clamped(FragmentWriter& writer, const Integers& x, const Array<Range>& bounds);

// The result is a condition for choose(), or 0 and 1.
Integers is_less(FragmentWriter& writer, const Integers& a, const Integers& b);
Integers choose(FragmentWriter& writer, const Integers& condition, const Integers& a,
                const Integers& b);

// A list in its narrowest type, and table[index] at each element.
Integers as_table(FragmentWriter& writer, const std::vector<int64_t>& entries);
Integers look_up(FragmentWriter& writer, const Integers& table, const Integers& index);

}  // namespace exactq::exporter
