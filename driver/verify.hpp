#pragma once

#include <vector>

#include "driver/input_options.hpp"
#include "driver/progress.hpp"
#include "driver/results.hpp"
#include "kernels/isa.hpp"

namespace exactq {

struct VerifyOptions {
  InputOptions inputs;
  std::vector<Isa> isas{best_isa()};
  bool strict = false;  // A region that is not lowered leaves the verdict undecided.
  Progress progress = no_progress;
};

// Lowers every region, proves each plan at 0 ULP, and tests the kernels against the oracle: on the
// whole model, and on each region with extreme inputs and ties.
Verification verify(const Model& model, const VerifyOptions& options = {});

}  // namespace exactq
