#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/inputs.hpp"
#include "driver/session.hpp"

namespace exactq {

struct RunOptions {
  InputOptions inputs;
  SessionOptions session;
  std::filesystem::path output_directory;
  std::string format = "pb";  // Or "npy".
  bool all_tensors = false;
  // Files and folders that the inputs came from. Like the model's own, they are never replaced.
  std::vector<std::filesystem::path> read;
};

// Writes output_N to the folder and, with `all_tensors`, every stored tensor under its own name.
// It writes all of them or none.
Execution run_to_files(Model model, const RunOptions& options);

struct BenchOptions {
  InputOptions inputs;
  SessionOptions session;
  double seconds = 1;
};

// Times whole runs, from input tensors to output tensors.
Timing bench(Model model, const BenchOptions& options = {});

}  // namespace exactq
