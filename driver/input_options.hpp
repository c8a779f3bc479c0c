#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graph/model.hpp"

namespace exactq {

// Where a model's inputs come from.
struct InputOptions {
  std::vector<std::string> files;        // NAME=FILE; or FILE, for a .npz or the only input.
  std::filesystem::path directory;       // Holds input_N.pb or input_N.npy.
  std::vector<std::string> shapes;       // INPUT=1,3,224,224 or SYMBOL=224
  uint64_t seed = 0;                     // For the inputs that are not given.
  std::map<std::string, Tensor> values;  // By name, for those that are in memory.
};

}  // namespace exactq
