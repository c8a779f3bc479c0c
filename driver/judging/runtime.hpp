#pragma once

#include <functional>

#include "driver/judging/trial.hpp"
#include "driver/progress.hpp"
#include "driver/runtime/adapter.hpp"

namespace exactq::judging {

// What a runtime was given when it went wrong.
enum class Form : uint8_t { Alone, Pair, Whole };

struct RuntimeJudging {
  int64_t max_ulp = 1;
  // Goes on after a finding, tries extremes and ties too, and measures drift. Fuzzing does without.
  bool is_thorough = true;
  uint64_t seed = 0;
  Progress progress = no_progress;
  // Sees each finding with the model that shows it, and may fill in its witness.
  std::function<void(Finding&, Form, const Trial&)> on_finding;
};

// Runs each region alone on the oracle's inputs to it, then adjacent pairs, then the whole model.
Check judge_runtime(runtime::Adapter& adapter, const Trial& whole, const RuntimeJudging& options);

}  // namespace exactq::judging
