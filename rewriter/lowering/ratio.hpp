#pragma once

#include <optional>

#include "rewriter/lowering/grid.hpp"

namespace exactq::rewriter {

// The codes of a Div's output by one division of integers, if both operands have affine types.
std::optional<Slot> divided(Lowering& lowering, const Node& node, const Grid& grid);

}  // namespace exactq::rewriter
