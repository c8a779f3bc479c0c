#pragma once

#include "driver/runtime/options.hpp"
#include "fuzz/judge.hpp"

namespace exactq::fuzz {

// What `fuzz` and `shrink` hold against the oracle: the kernels, unless an export or a runtime is
// named.
struct JudgeOptions {
  std::string isa;  // A name or "all"; if empty, the best that is present.
  int64_t prove_one_in = 16;
  std::string export_target;  // "exact" or "qlinear".
  RuntimeOptions runtime{.timeout_seconds = 10};
  int64_t max_ulp = 1;
};

// Throws BadInput.
NamedJudge make_judge(const JudgeOptions& options);

// Those that make the command use the same judge, as a shell takes them.
std::string arguments_of(const JudgeOptions& options);

}  // namespace exactq::fuzz
