#pragma once

#include "engine/workspace.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::engine {

// A transpose, slice or broadcast, as a view. Nothing for a Move that is not evenly spaced.
std::optional<View> move_evenly(Workspace& workspace, const op::Move& move, const View& input,
                                const Dims& shape);

View concatenate(Workspace& workspace, const plan::Step& step, int axis,
                 std::span<const View> parts);

}  // namespace exactq::engine
