#pragma once

#include "rewriter/lowering/lowering.hpp"

namespace exactq::rewriter {

// Takes a value v to clamp(round_ties_to_even(factor * v) + zero_point).
struct GridChannel {
  Rational factor;
  int64_t zero_point = 0;
  Range clamp;

  int64_t code_of(const Rational& value) const;
  bool operator==(const GridChannel&) const = default;
};
using Grid = Array<GridChannel>;

// The grid that gives x the code that `grid` gives max(x, bound); and min(x, bound).
Grid bounded_below(const Grid& grid, const Field& bound);
Grid bounded_above(const Grid& grid, const Field& bound);

Range range_of_codes(const Grid& grid);

// A Q's or DQ's parameters, in shapes that broadcast to its data. Blocks are written out.
Array<double> scales_of(const Lowering& lowering, const Node& node, op::Granularity granularity);
Array<int64_t> zero_points_of(const Lowering& lowering, const Node& node,
                              op::Granularity granularity);

}  // namespace exactq::rewriter
