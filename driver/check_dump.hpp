#pragma once

#include <filesystem>

#include "driver/check_results.hpp"
#include "driver/input_options.hpp"
#include "driver/progress.hpp"

namespace exactq {

struct DumpCheckOptions {
  std::filesystem::path directory;  // Holds NAME.npy or NAME.pb for some of the model's tensors.
  InputOptions inputs;              // Those that the dump lacks.
  int64_t max_ulp = 1;
  std::filesystem::path witness_directory;  // Gets a case for each finding, unless it is empty.
  Progress progress = no_progress;
};

// Recomputes each dumped tensor from the nearest dumped ones before it, as docs/device.md
// describes.
Check check_dump(const Model& model, const DumpCheckOptions& options);

}  // namespace exactq
