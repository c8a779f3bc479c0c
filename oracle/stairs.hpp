#pragma once

#include "graph/array.hpp"
#include "graph/graph.hpp"
#include "graph/stairs.hpp"

namespace exactq::oracle {

// The graph's first value is one integer, its other stored values are constants, and its nodes are
// elementwise and end in a Q of scale 1. Gives each output element, clamped to its `bounds`, as a
// function of that integer over `range`. Where it has no meaning, a neighbouring stair goes on.
// Throws Undecided if the function is too jagged.
Array<Stairs> stairs_of(const Graph& graph, Range range, const Array<Range>& bounds);

}  // namespace exactq::oracle
