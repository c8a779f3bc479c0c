#pragma once

#include <string>
#include <vector>

#include "driver/results.hpp"

namespace exactq {

// A region's `method` here is "qlinear", "integer", "table", or "unchanged" for one that is an
// operator of the target already.
struct ExportedRegion : RegionResult {
  // A Q of a stored float or a plain DQ to one, where floats enter or leave. It stays by design.
  bool is_boundary = false;
};

struct Rewriting {
  std::string model;
  std::string output;  // Empty if no file was written.
  std::string target;
  Verdict verdict = Verdict::Undecided;  // Of the regions that were lowered.
  Scope scope;
  std::vector<ExportedRegion> regions;
  std::vector<std::string> fixed_inputs;  // Those that decide a shape, and are now constants.
  // Nodes outside these regions that compute with floats, and stay.
  std::vector<std::string> float_nodes;

  struct Counts {
    int64_t exact = 0;
    int64_t within_one = 0;
    int64_t boundaries = 0;
    int64_t refused = 0;
  } counts;
};

}  // namespace exactq
