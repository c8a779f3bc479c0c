#pragma once

#include "cli/arguments/engine.hpp"
#include "cli/arguments/runtime.hpp"
#include "fuzz/judges.hpp"

namespace exactq::cli {

// What `fuzz` and `shrink` hold against the oracle.
struct JudgeArguments {
  EngineArguments engine;
  int64_t prove_one_in = 1;
  std::string export_target;
  RuntimeArguments other{fuzz::JudgeOptions().runtime};

  void declare(Options& options);
  fuzz::JudgeOptions options() const;
};

}  // namespace exactq::cli
