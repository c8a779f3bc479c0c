#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "driver/case_folders.hpp"
#include "driver/input_options.hpp"
#include "driver/runtime/options.hpp"

namespace exactq {

// All that one command reads and writes. Empty paths do not count.
struct CommandPaths {
  std::vector<std::filesystem::path> models;
  std::vector<std::filesystem::path> inputs;  // Any other files and folders that it reads.

  std::filesystem::path model_output;
  std::filesystem::path folder;
  std::optional<WitnessLayout> witnesses;  // If the folder is for those.
  std::filesystem::path json;
  std::filesystem::path html;
  std::filesystem::path junit;

  // Throws BadInput if an output cannot be written, or would replace an input, another output, or
  // a file of another kind. Writers look again, so this only spares the work.
  void check() const;
};

// The files and folders that these options may name, after `others`.
std::vector<std::filesystem::path> paths_in(const InputOptions& inputs,
                                            const RuntimeOptions& runtime = {},
                                            std::vector<std::filesystem::path> others = {});

// Where findings go unless the user names a folder.
inline constexpr const char* kFindingsFolder = "findings";

}  // namespace exactq
