#pragma once

#include <memory>

#include "engine/workspace.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::engine {

// A weighted sum of Moves of one tensor along one axis, as a linear Resize lowers to. It is
// computed with no tensor for any Move.
class TapSums {
 public:
  // Null unless the step is such a sum, and fits int32.
  static std::unique_ptr<TapSums> of(const plan::Plan& plan, const plan::Step& step);

  // What the Moves take.
  plan::Slot source() const { return source_; }
  View run(Workspace& workspace, const View& source) const;

 private:
  bool include(const op::Move& move, const Shape& from, const Array<Rational>& weights);

  plan::Slot source_ = 0;
  Dims shape_;
  int axis_ = -1;
  // As [tap][output position].
  std::vector<int32_t> positions_;
  std::vector<int32_t> weights_;
};

}  // namespace exactq::engine
