#pragma once

#include <string>
#include <vector>

#include "cli/options.hpp"
#include "driver/input_options.hpp"

namespace exactq::cli {

// A model, and its inputs.
struct ModelArguments {
  std::string path;
  std::vector<std::string> files;
  std::string directory;
  std::vector<std::string> shapes;
  int64_t seed = 0;

  void declare_inputs(Options& options);  // Without MODEL and --seed.
  void declare_given(Options& options);   // Without --seed.
  void declare(Options& options);
  InputOptions inputs() const { return {files, directory, shapes, static_cast<uint64_t>(seed)}; }

  struct Loaded {
    Model model;  // With the values that are given for its initializers.
    InputOptions inputs;
  };
  Loaded load() const;
};

}  // namespace exactq::cli
