#pragma once

#include <filesystem>
#include <vector>

#include "driver/describe.hpp"
#include "driver/progress.hpp"
#include "driver/session.hpp"

namespace exactq {

struct ReplayOptions {
  std::vector<SessionOptions> engines{SessionOptions{}};
  Tolerance tolerance;
  bool strict = false;  // A region that the kernels do not run leaves its case undecided.
  Progress progress = no_progress;
};

// Runs every case below the folders, and compares its outputs with the recorded ones.
Replay replay(const std::vector<std::filesystem::path>& folders, const ReplayOptions& options = {});

}  // namespace exactq
