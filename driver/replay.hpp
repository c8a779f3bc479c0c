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

// Writes the cases below `source` to `folder`, which must be new or empty, under today's meaning.
// An output that a change of the meaning can alter is computed again; all else stays as recorded.
void record_again(const std::filesystem::path& source, const std::filesystem::path& folder);

}  // namespace exactq
