#include "engine/borders.hpp"

#include <bit>
#include <set>

namespace exactq::engine {
namespace {

struct Row {
  int64_t source;
  int64_t result;
  uint64_t padding;
};

std::vector<Row> rows_of(const WindowWalk& walk, const Sweep& sweep) {
  std::vector<Row> rows;
  for (int64_t index = 0; index < sweep.shape.product(); ++index) {
    const Dims at = coordinates_at(index, sweep.shape);
    Row row{dot(at, sweep.source_strides), dot(at, sweep.result_strides), 0};
    for (size_t tap = 0; tap < sweep.taps.size(); ++tap) {
      if (walk.is_padding(row.source + sweep.taps[tap].offset)) row.padding |= uint64_t{1} << tap;
    }
    rows.push_back(row);
  }
  return rows;
}

// Each border, edges before corners, takes as many whole tiles as it can fill.
void group_by_border(std::vector<Row>& rows, int64_t tile_rows) {
  std::set<std::pair<int, uint64_t>> borders;
  for (const Row& row : rows) {
    if (row.padding != 0) borders.emplace(std::popcount(row.padding), row.padding);
  }
  auto rest = rows.begin();
  for (const auto& border : borders) {
    const auto end = std::partition(
        rest, rows.end(), [&](const Row& row) { return (border.second & ~row.padding) == 0; });
    std::ranges::sort(rest, end, {}, &Row::result);
    rest += (end - rest) / tile_rows * tile_rows;
  }
  std::ranges::sort(rest, rows.end(), {}, &Row::result);
}

}  // namespace

BorderRows::BorderRows(const WindowWalk& walk, const Sweep& sweep, int64_t tile_rows)
    : tap_count_(std::ssize(sweep.taps)) {
  std::vector<Row> rows = rows_of(walk, sweep);
  group_by_border(rows, tile_rows);
  for (const Row& row : rows) {
    source_.push_back(row.source);
    result_.push_back(row.result);
    padding_.push_back(row.padding);
  }
}

void BorderRows::redirect(kernels::Product& task, int64_t first, int64_t count) const {
  task.windows.row_count = count;
  task.windows.rows = &source_[first];
  task.windows.zeros = {&padding_[first], tap_count_, task.windows.tap_count / tap_count_};
  task.sink.rows = &result_[first];
}

}  // namespace exactq::engine
