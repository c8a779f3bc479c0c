#include <algorithm>
#include <bit>

#include "rewriter/export/steps.hpp"

namespace exactq::exporter {

Integers tabulated(FragmentWriter& writer, const plan::Table& table,
                   const std::vector<Integers>& places) {
  const Shape& shape = table.entries.shape();
  const Shape strides = row_major_strides(shape);
  Integers index = numbered({shape.begin() + std::ssize(places), shape.end()});
  for (size_t i = 0; i < places.size(); ++i) {
    index = add(writer, multiply(writer, places[i], known(strides[i])), index);
  }
  return look_up(writer, as_table(writer, table.entries.integers()), index);
}

// A binary search, in which every element takes the same number of turns.
Integers searched(FragmentWriter& writer, const plan::Staircase& staircase, const Integers& x) {
  size_t most = 0;
  for (const Stairs& stairs : staircase.channels.values) most = std::max(most, stairs.size());
  const auto row = static_cast<int64_t>(std::bit_ceil(most));
  std::vector<int64_t> starts;
  std::vector<int64_t> codes;
  for (const Stairs& stairs : staircase.channels.values) {
    for (int64_t i = 0; i < row; ++i) {
      const Stair& stair = stairs[std::min(i, std::ssize(stairs) - 1)];
      starts.push_back(stair.start);
      codes.push_back(stair.value);
    }
  }

  const Integers table = as_table(writer, starts);
  const Integers operand = converted(writer, x, plain_holding(hull_of({x, table})));
  Integers place = multiply(writer, numbered(staircase.channels.shape), known(row));
  for (int64_t stride = row / 2; stride > 0; stride /= 2) {
    const Integers ahead = converted(writer, add(writer, place, known(stride)), {DataType::Int32});
    place = choose(writer, is_less(writer, operand, look_up(writer, table, ahead)), place, ahead);
  }
  return look_up(writer, as_table(writer, codes), place);
}

}  // namespace exactq::exporter
