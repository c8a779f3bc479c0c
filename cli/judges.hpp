#pragma once

#include "cli/common.hpp"
#include "fuzz/judge.hpp"

namespace exactq::cli {

// What `fuzz` and `shrink` hold against the oracle.
struct JudgeArguments {
  EngineArguments engine;
  int64_t prove_one_in = 1;
  std::string export_target;

  void declare(Options& options);
  fuzz::Judge judge() const;
  std::vector<std::string> names() const;
};

}  // namespace exactq::cli
