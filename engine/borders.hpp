#pragma once

#include <vector>

#include "engine/windows.hpp"

namespace exactq::engine {

// A sweep's rows, each with the taps that are padding. Where padding is the code 0, a tile leaves
// out the taps that are padding in all its rows, so rows at the same border come together.
class BorderRows {
 public:
  // Only a small image has enough of its rows at a border. A tap is a bit of a word.
  static bool suits(const Sweep& sweep) {
    return sweep.shape.product() <= 1024 && !sweep.taps.empty() && sweep.taps.size() < 64;
  }

  BorderRows(const WindowWalk& walk, const Sweep& sweep, int64_t tile_rows);

  // Makes the task's rows the `count` from `first` on.
  void redirect(kernels::Product& task, int64_t first, int64_t count) const;

 private:
  int64_t tap_count_;
  std::vector<int64_t> source_;
  std::vector<int64_t> result_;
  std::vector<uint64_t> padding_;
};

}  // namespace exactq::engine
