#pragma once

#include "fuzz/judge.hpp"
#include "fuzz/rewriter.hpp"

namespace exactq::fuzz {

// Has another's rewriter lower each sample, and judges the result as `check` does.
Judge rewriter_judge(Rewriter rewriter, int64_t max_ulp);

}  // namespace exactq::fuzz
