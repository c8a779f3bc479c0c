#pragma once

#include <optional>
#include <vector>

#include "prover/prover.hpp"
#include "prover/rounding.hpp"

namespace exactq::prover {

// An input on which the plan and the oracle were seen to differ by more than `allowed`. Tries to
// reach each suspect, and then random inputs.
std::optional<Witness> find_witness(const Graph& graph, const Region& region,
                                    const Tensors& parameters, const plan::Plan& plan,
                                    const PlanRunner& run, const std::vector<Suspect>& suspects,
                                    int64_t allowed);

}  // namespace exactq::prover
