#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graph/model.hpp"

namespace exactq::dump {

// The files that may hold one tensor.
struct Match {
  std::vector<std::filesystem::path> files;
  bool is_shared = false;  // Another tensor of the model would have a file of the same name.
};

struct Folder {
  std::map<std::string, Match> matches;  // By the tensor's name.
  std::vector<std::string> unknown;      // The files that fit no tensor.
};

// Finds the files of a model's tensors, whatever was done to make their names safe. Throws BadInput
// if there are none.
Folder scan_folder(const std::filesystem::path& path, const Model& model);

}  // namespace exactq::dump
