#pragma once

#include <optional>

#include "rewriter/lowering/grid.hpp"

namespace exactq::rewriter {

// The codes of a real value on a grid, by integer steps alone. Rounding commutes with clamps,
// maxima and movement, so where the value has no affine type the grid is carried up through those.
std::optional<Slot> codes_of(Lowering& lowering, ValueId value, const Grid& grid);

}  // namespace exactq::rewriter
