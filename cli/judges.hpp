#pragma once

#include "cli/common.hpp"
#include "cli/runtime_arguments.hpp"
#include "fuzz/judge.hpp"

namespace exactq::cli {

// What `fuzz` and `shrink` hold against the oracle.
struct JudgeArguments {
  EngineArguments engine;
  int64_t prove_one_in = 1;
  std::string export_target;
  RuntimeArguments other{{.timeout_seconds = 10}};

  void declare(Options& options);
  fuzz::NamedJudge judge() const;
};

}  // namespace exactq::cli
