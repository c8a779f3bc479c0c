#pragma once

#include "driver/runtime/options.hpp"
#include "fuzz/judge.hpp"

namespace exactq::fuzz {

// Judges another runtime as `check --runtime` does, on each sample's own inputs. Each thread keeps
// an adapter. `arguments` are those that make `exactq check` use the same runtime.
NamedJudge runtime_judge(const RuntimeOptions& options, int64_t max_ulp,
                         const std::string& arguments);

}  // namespace exactq::fuzz
