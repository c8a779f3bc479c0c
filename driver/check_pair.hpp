#pragma once

#include <filesystem>

#include "driver/check_results.hpp"
#include "driver/input_options.hpp"
#include "driver/progress.hpp"

namespace exactq {

struct PairOptions {
  InputOptions inputs;  // Their shapes hold for the proofs; their values are only a sample.
  int64_t max_ulp = 1;
  // The worst finding's case is written to this folder, and the others to folders inside it.
  std::filesystem::path witness;
  Progress progress = no_progress;
};

// Pairs the regions of the two models, and proves each pair within `max_ulp` or refutes it. Throws
// BadInput if the models do not have the same inputs and outputs.
Check check_pair(const Model& original, const Model& lowered, const PairOptions& options = {});
// On these inputs, in place of those in the options.
Check check_pair(const Model& original, const Model& lowered, const std::vector<Tensor>& inputs,
                 const PairOptions& options);

}  // namespace exactq
