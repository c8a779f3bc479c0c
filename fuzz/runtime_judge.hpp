#pragma once

#include "driver/runtime/options.hpp"
#include "fuzz/judge.hpp"

namespace exactq::fuzz {

// Judges another runtime as `check --runtime` does, on each sample's own inputs. Each thread keeps
// an adapter.
NamedJudge runtime_judge(const RuntimeOptions& options, int64_t max_ulp);

// Gives a finding the command and the script that show it on this runtime.
void add_reproducer(Finding& finding, const RuntimeOptions& options, int64_t max_ulp);

}  // namespace exactq::fuzz
