#pragma once

#include "engine/workspace.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::engine {

// The result of a step that sums the last axes of a row-major tensor, which then needs no
// transpose. Nothing for any other step or layout.
std::optional<View> sum_rows(Workspace& workspace, const plan::Step& step, const View& input);

}  // namespace exactq::engine
