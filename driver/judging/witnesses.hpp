#pragma once

#include <filesystem>

#include "driver/judging/trial.hpp"

namespace exactq::judging {

// Writes findings as cases below a folder, or nowhere if its path is empty.
class Witnesses {
 public:
  explicit Witnesses(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Sets the finding's witness.
  void save(Finding& finding, const Trial& trial);

 private:
  std::filesystem::path folder_;
  int count_ = 0;
};

}  // namespace exactq::judging
