#pragma once

#include <vector>

#include "driver/program.hpp"
#include "prover/arithmetic/arithmetic.hpp"

namespace exactq {

struct SolvedInputs {
  std::vector<Tensor> inputs;
  int ties = 0;
};

// Variations of the inputs of a layer's model that reach ties and saturation in its last region.
// Parameters keep the values that they have in `inputs`.
std::vector<SolvedInputs> solve_inputs(const Program& layer, const std::vector<Tensor>& inputs,
                                       const prover::Arithmetic& arithmetic, uint64_t seed);

}  // namespace exactq
