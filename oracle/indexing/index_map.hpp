#pragma once

#include <cstdint>
#include <vector>

#include "graph/shape.hpp"

namespace exactq::oracle {

// Takes a row-major index to the sum of its coordinates, each times a stride.
class IndexMap {
 public:
  // To the element of `from` that broadcasting puts at an index of `to`.
  static IndexMap broadcast(const Shape& from, const Shape& to) {
    IndexMap map;
    int64_t stride = 1;
    for (size_t back = 1; back <= to.size(); ++back) {
      const int64_t size = back <= from.size() ? from[from.size() - back] : 1;
      map.add_outer_axis(to[to.size() - back], size == 1 ? 0 : stride);
      stride *= size;
    }
    return map;
  }

  void add_outer_axis(int64_t size, int64_t stride) {
    if (size == 1) return;
    if (outermost_.size == 1) {
      outermost_ = {size, stride};
    } else if (stride == outermost_.size * outermost_.stride) {
      outermost_.size *= size;
    } else {
      inner_.push_back(outermost_);
      outermost_ = {size, stride};
    }
  }

  int64_t operator()(int64_t index) const {
    int64_t result = 0;
    for (const Axis& axis : inner_) {
      result += index % axis.size * axis.stride;
      index /= axis.size;
    }
    return result + index * outermost_.stride;
  }

  // The indices from one on whose results are evenly spaced.
  struct Run {
    int64_t length;
    int64_t stride;
  };
  Run run_from(int64_t index) const {
    const Axis& innermost = inner_.empty() ? outermost_ : inner_.front();
    return {innermost.size - index % innermost.size, innermost.stride};
  }

 private:
  struct Axis {
    int64_t size = 1;
    int64_t stride = 0;
  };
  // Axes merge where they can, so the commonest maps neither allocate nor divide.
  std::vector<Axis> inner_;
  Axis outermost_;
};

}  // namespace exactq::oracle
