#pragma once

#include <vector>

#include "graph/data_type.hpp"
#include "graph/rational.hpp"

namespace exactq::prover {

// A linear function of whole operands.
struct Line {
  std::vector<Rational> slopes;
  Rational offset;

  // Every value at whole operands is a multiple of one over this.
  BigInt denominator() const {
    BigInt common = offset.get_den();
    for (const Rational& slope : slopes) common = lcm(common, slope.get_den());
    return common;
  }

  // With each operand at the end of its range that `pick` chooses for its slope.
  Rational at_corner(const std::vector<Range>& ranges, auto pick) const {
    Rational value = offset;
    for (size_t i = 0; i < slopes.size(); ++i) value += slopes[i] * pick(slopes[i], ranges[i]);
    return value;
  }
  Rational first(const std::vector<Range>& ranges) const {
    return at_corner(ranges, [](const Rational&, Range range) { return range.low; });
  }
  Rational least(const std::vector<Range>& ranges) const {
    return at_corner(ranges, [](const Rational& x, Range in) { return x > 0 ? in.low : in.high; });
  }
  Rational most(const std::vector<Range>& ranges) const {
    return at_corner(ranges, [](const Rational& x, Range in) { return x > 0 ? in.high : in.low; });
  }
};

}  // namespace exactq::prover
