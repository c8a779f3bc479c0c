#pragma once

#include <map>
#include <optional>
#include <vector>

#include "prover/arithmetic/site.hpp"

namespace exactq {

// What a fix says of one region.
struct StatedMove {
  std::optional<int64_t> ulp = 0;  // Of its output.
  std::map<NodeId, double> sums;   // Of its products, as real numbers.
  std::vector<Tensors> witnesses;  // Inputs that must be among those tried.
};

// Runs a region, and the one that a fix made of it, on samples, extremes and solved sums. Says
// whether they stay as near as is stated.
bool holds_when_run(const prover::Site& before, const prover::Site& after, const StatedMove& move);

}  // namespace exactq
