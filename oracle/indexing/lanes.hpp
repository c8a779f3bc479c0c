#pragma once

#include <algorithm>

#include <vector>

#include "graph/layouts.hpp"
#include "oracle/indexing/index_map.hpp"

namespace exactq::oracle {

// A tensor's elements in groups that differ only along `axes`. Lanes, and the members of each, are
// numbered in row-major order.
class Lanes {
 public:
  Lanes(const Shape& shape, const std::vector<int>& axes) {
    int64_t stride = 1;
    int64_t lane_stride = 1;
    for (int axis = static_cast<int>(shape.size()); axis-- > 0; stride *= shape[axis]) {
      const bool is_along = std::ranges::find(axes, axis) != axes.end();
      (is_along ? member_ : start_).add_outer_axis(shape[axis], stride);
      lane_.add_outer_axis(shape[axis], is_along ? 0 : lane_stride);
      (is_along ? length_ : lane_stride) *= shape[axis];
    }
  }

  int64_t length() const { return length_; }
  int64_t lane_of(int64_t index) const { return lane_(index); }
  int64_t start_of(int64_t lane) const { return start_(lane); }

  // Calls `visit` with the index of each member.
  template <class Visit>
  void for_each(int64_t lane, Visit visit) const {
    const int64_t start = start_(lane);
    for (int64_t member = 0; member < length_; ++member) visit(start + member_(member));
  }

 private:
  IndexMap lane_;
  IndexMap start_;
  IndexMap member_;
  int64_t length_ = 1;
};

}  // namespace exactq::oracle
