#pragma once

#include <functional>

#include "engine/view.hpp"

namespace exactq::engine {

// A matrix of elements within tensors that share a shape.
struct Tile {
  Dims first;  // Coordinates. One may run past its axis into the axes that were merged with it.
  kernels::Extent extent;
  int row_axis;  // Negative if there is none, as is the next.
  int column_axis;

  int64_t offset(const Dims& strides) const { return dot(first, strides); }
  int64_t row_stride(const Dims& strides) const { return row_axis < 0 ? 0 : strides[row_axis]; }
  int64_t column_stride(const Dims& strides) const {
    return column_axis < 0 ? 1 : strides[column_axis];
  }

  // `count` elements of one row.
  Tile part(int64_t row, int64_t column, int64_t count) const;

  kernels::Operand operand(const View& view) const;
  kernels::Result result(const View& view) const;
};

// Cuts elementwise work into as few tiles as the layouts allow, and shares them among threads.
class Tiling {
 public:
  // In the order of the result's memory.
  explicit Tiling(const View& result);

  // Keeps apart the axes that a tensor with these strides does not run through evenly.
  void include(const Dims& strides);

  // Negative if there is only one element.
  int column_axis() const { return axes_.rank() == 0 ? -1 : static_cast<int>(axes_.back()); }

  // False if the operand is broadcast along the column axis.
  bool has_whole_rows(const View& operand) const {
    return column_axis() < 0 ||
           stretched_strides(operand.shape, operand.strides, shape_)[column_axis()] != 0;
  }

  template <class Body>
  void for_each(double nanoseconds_per_element, const Body& body) const {
    visit(nanoseconds_per_element, std::cref(body));
  }

 private:
  void visit(double nanoseconds_per_element, const std::function<void(const Tile&)>& body) const;

  Dims shape_;
  Order axes_;  // Those longer than 1.
  std::array<bool, kMaxRank> merges_with_next_{};
};

}  // namespace exactq::engine
