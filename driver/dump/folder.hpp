#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graph/model.hpp"

namespace exactq::dump {

// A file of a folder, or an array of a .npz file.
struct File {
  std::filesystem::path path;
  Tensor array;

  Tensor load() const;
};

// The files that may hold one tensor.
struct Match {
  std::vector<File> files;
  bool is_shared = false;  // Another tensor of the model would have a file of the same name.
};

struct Folder {
  std::map<std::string, Match> matches;  // By the tensor's name.
  std::vector<std::string> unknown;      // The files that fit no tensor.
};

// Finds a model's tensors in a folder or a .npz file, whatever was done to make their names safe.
// Throws BadInput if there are none.
Folder scan_folder(const std::filesystem::path& path, const Model& model);

}  // namespace exactq::dump
