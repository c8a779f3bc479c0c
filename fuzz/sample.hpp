#pragma once

#include <string_view>
#include <vector>

#include "graph/model.hpp"

namespace exactq::fuzz {

// A model with values for its inputs.
struct Sample {
  Model model;
  std::vector<Tensor> inputs;
  uint64_t seed = 0;                         // For whatever a judge leaves to chance.
  std::vector<std::string_view> bias_forms;  // What the generator meant its biases to be.
};

}  // namespace exactq::fuzz
