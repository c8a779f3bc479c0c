#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/cases.hpp"

namespace exactq {

struct VectorFormats {
  bool npy = false;
  bool c = false;
  bool hex = false;
};

// Each word is npy, c or hex, or several of those with commas between them. Throws BadInput.
VectorFormats parse_formats(const std::vector<std::string>& words);

// Saves the case, and its tensors in the further formats. `prefix` starts the C identifiers.
void save_vectors(const Case& golden, const std::filesystem::path& folder,
                  const VectorFormats& formats, const std::string& prefix);

}  // namespace exactq
