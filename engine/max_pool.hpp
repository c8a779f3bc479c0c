#pragma once

#include <memory>

#include "engine/windows.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::engine {

class MaxPool {
 public:
  // Null unless the step is a maximum of bytes over windows, and the kernel can take it.
  static std::unique_ptr<MaxPool> of(const plan::Plan& plan, const plan::Step& step);

  MaxPool(WindowWalk walk, const Dims& shape, Range input_range);
  View run(Workspace& workspace, const View& input) const;

 private:
  WindowWalk walk_;
  Dims shape_;
  Range input_range_;
  Sweep sweep_;
  std::vector<int64_t> taps_;
};

}  // namespace exactq::engine
