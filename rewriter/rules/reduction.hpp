#pragma once

#include <vector>

#include "rewriter/lowering/lowering.hpp"

namespace exactq::rewriter {

// Applies `sum`, which adds at most `depth` elements along `axes`, to the first input. `counts`
// says how many it adds for each output.
Form summed(const Site& site, const Operator& sum, const std::vector<int>& axes, int64_t depth,
            const Field& counts);

// Applies the node's own operator, which picks elements of the first input by their order along
// `axes`.
Form picked(const Site& site, const std::vector<int>& axes);

// The same for an operator that gives their indices, which are below `limit`.
Form located(const Site& site, const std::vector<int>& axes, int64_t limit);

}  // namespace exactq::rewriter
