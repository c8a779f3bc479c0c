#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace exactq {

// A model's symbolic sizes, by name. One that has no name is called after its place, as in x[2].
using Sizes = std::map<std::string, int64_t>;

// What a verdict covers. Every report states it first.
struct Scope {
  int64_t regions = 0;
  int64_t judged = 0;  // Those of the regions that are not undecided.
  Sizes sizes;         // At which they were judged.
  bool holds_at_every_size = false;
  // The tensors that arrive at run time, and that were judged at one value each.
  std::vector<std::string> run_time_values;
};

}  // namespace exactq
