#pragma once

#include <optional>
#include <string>

#include "driver/check_results.hpp"
#include "driver/pairs/witness.hpp"

namespace exactq {

// What came of one pair of tensors.
struct PairJudgement {
  CheckedRegion region;
  std::optional<Finding> finding;  // If it is refuted.
  std::optional<PairWitness> witness;
  bool has_same_numbers = false;  // On the sample, in whichever order.
  bool is_saturated = false;      // On the sample, each code is at an end of its type.
  bool stays_near = false;        // Of an output in the whole models' runs, given its own spread.

  void doubt(std::string reason) {
    region.verdict = Verdict::Undecided;
    region.bound_ulp.reset();
    region.reason = std::move(reason);
    finding.reset();
  }
};

}  // namespace exactq
