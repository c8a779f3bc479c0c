#pragma once

#include <filesystem>

#include "driver/check_results.hpp"
#include "driver/input_options.hpp"
#include "driver/progress.hpp"
#include "driver/runtime/options.hpp"

namespace exactq {

struct RuntimeCheckOptions {
  RuntimeOptions runtime;
  InputOptions inputs;
  int64_t max_ulp = 1;
  std::filesystem::path witness_directory;  // Gets a case for each finding, unless it is empty.
  Progress progress = no_progress;
};

// Judges another runtime region by region, as docs/runtimes.md describes.
Check check_runtime(const Model& model, const RuntimeCheckOptions& options);

}  // namespace exactq
