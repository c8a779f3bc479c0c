#pragma once

#include "graph/graph.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::prover {

// An element of an input, with each step of which a sum grows by `slope`, which is not zero.
struct Unknown {
  ValueId input;
  int64_t element;
  int64_t slope;
  int64_t value;
  Range range;

  bool admits(int64_t change) const { return range.contains({value + change, value + change}); }
};

// Writes values of the unknowns that add `gap` to the sum, or come near to that.
void close_gap(std::vector<Unknown> unknowns, int64_t gap, Tensors& tensors);

// Changes elements of the region's integer inputs so that one element of an Integer step takes the
// value `target`, and says whether that worked. `tensors` must hold all of the region's inputs, and
// own those that are not constants, since they are written in place. The step may be built from
// sums, products and movement; it is solved for as if it were linear in its first factors.
bool steer(const Graph& graph, const plan::Plan& plan, plan::Slot slot, int64_t element,
           int64_t target, Tensors& tensors);

}  // namespace exactq::prover
