#pragma once

#include <optional>

#include "rewriter/lowering/grid.hpp"

namespace exactq::rewriter {

// The codes of `value` by lookup, if it is an elementwise function of one or two narrow integers.
std::optional<Slot> tabulate(Lowering& lowering, ValueId value, const Grid& grid);

// The codes of `value` by its steps, if it is an elementwise function of one integer of any width.
std::optional<Slot> as_staircase(Lowering& lowering, ValueId value, const Grid& grid);

}  // namespace exactq::rewriter
