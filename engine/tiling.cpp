#include "engine/tiling.hpp"

#include <utility>

#include "engine/parallel.hpp"

namespace exactq::engine {

Tile Tile::part(int64_t row, int64_t column, int64_t count) const {
  Tile tile{first, {1, count}, row_axis, column_axis};
  if (row != 0) tile.first[row_axis] += row;
  if (column != 0) tile.first[column_axis] += column;
  return tile;
}

kernels::Operand Tile::operand(const View& view) const {
  return {view.at(offset(view.strides)), view.encoding.element(), view.encoding.zero_point,
          row_stride(view.strides), column_stride(view.strides)};
}

kernels::Result Tile::result(const View& view) const {
  return {view.at(offset(view.strides)), view.encoding.element(), row_stride(view.strides)};
}

Tiling::Tiling(const View& result) : shape_(result.shape) {
  for (const int64_t axis : result.order()) {
    if (shape_[axis] != 1) axes_.push_back(axis);
  }
  std::fill_n(merges_with_next_.begin(), std::max(axes_.rank() - 1, 0), true);
  include(result.strides);
}

void Tiling::include(const Dims& strides) {
  for (int place = 0; place + 1 < axes_.rank(); ++place) {
    const int64_t inner = axes_[place + 1];
    merges_with_next_[place] &= strides[axes_[place]] == strides[inner] * shape_[inner];
  }
}

void Tiling::visit(double nanoseconds_per_element,
                   const std::function<void(const Tile&)>& body) const {
  if (shape_.product() == 0) return;
  // A run of merged axes goes by the name of its innermost.
  Dims axes;
  Dims sizes;
  for (int64_t place = 0, size = 1; place < axes_.rank(); ++place) {
    size *= shape_[axes_[place]];
    if (merges_with_next_[place]) continue;
    axes.push_back(axes_[place]);
    sizes.push_back(std::exchange(size, 1));
  }
  const int outer_rank = std::max(axes.rank() - 1, 0);
  const Dims outer = sizes.first(outer_rank);
  const int64_t columns = axes.rank() == 0 ? 1 : sizes.back();
  const int row_axis = outer_rank == 0 ? -1 : static_cast<int>(axes[outer_rank - 1]);

  const auto visit_part = [&](int64_t row, int64_t end_row, int64_t column, int64_t end_column) {
    while (row < end_row) {
      const Dims at = coordinates_at(row, outer);
      const int64_t rows = outer_rank == 0 ? 1 : std::min(end_row - row, outer.back() - at.back());
      Tile tile{
          Dims::filled(shape_.rank(), 0), {rows, end_column - column}, row_axis, column_axis()};
      for (int i = 0; i < outer_rank; ++i) tile.first[axes[i]] = at[i];
      if (column != 0) tile.first[tile.column_axis] = column;
      body(tile);
      row += rows;
    }
  };
  const int threads = threads_for(nanoseconds_per_element * static_cast<double>(shape_.product()));
  const int64_t rows = outer.product();
  if (rows >= int64_t{4} * threads) {
    parallel_for(rows, threads,
                 [&](int64_t begin, int64_t end) { visit_part(begin, end, 0, columns); });
  } else {
    constexpr int64_t kUnit = kernels::kSlack;
    parallel_for(ceil_divide(columns, kUnit), threads, [&](int64_t begin, int64_t end) {
      visit_part(0, rows, begin * kUnit, std::min(end * kUnit, columns));
    });
  }
}

}  // namespace exactq::engine
