#pragma once

#include <vector>

#include "kernels/kernels.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::engine {

// A Requantize of one operand as a kernels::Fit, in the channels where there is one that gives the
// exact code for every sum of at most `magnitude`.
class FitTable {
 public:
  FitTable(const kernels::Kernels& kernels, const plan::Requantize& requantize,
           const kernels::ByteRounding& rounding, int64_t magnitude);

  kernels::Fit fit() const {
    return {addends_.data(), scales_.data(), offsets_.data(), misfits_before_.data()};
  }

 private:
  std::vector<int32_t> addends_;
  std::vector<float> scales_;
  std::vector<float> offsets_;
  std::vector<int32_t> misfits_before_;
};

}  // namespace exactq::engine
