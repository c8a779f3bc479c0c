#include "graph/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace exactq {

int64_t element_count(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies<>());
  return strides;
}

Shape coordinates_of(int64_t index, const Shape& shape) {
  Shape coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    coordinates[axis] = index % shape[axis];
  }
  return coordinates;
}

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  Shape result = with_rank(a, b.size());
  auto size = result.rbegin();
  for (auto other = b.rbegin(); other != b.rend(); ++other, ++size) {
    if (*size == 1) {
      *size = *other;
    } else if (*other != 1 && *other != *size) {
      return std::nullopt;
    }
  }
  return result;
}

Shape with_rank(Shape shape, size_t rank) {
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Shape broadcast_strides(const Shape& from, const Shape& to) {
  Shape strides(to.size(), 0);
  int64_t stride = 1;
  for (size_t back = 1; back <= std::min(from.size(), to.size()); ++back) {
    const int64_t size = from[from.size() - back];
    if (size != 1) strides[to.size() - back] = stride;
    stride *= size;
  }
  return strides;
}

int64_t broadcast_index(int64_t index, const Shape& from, const Shape& to) {
  int64_t result = 0;
  int64_t stride = 1;
  for (size_t back = 1; back <= std::min(from.size(), to.size()); ++back) {
    const int64_t size = to[to.size() - back];
    if (size == 1) continue;
    if (from[from.size() - back] != 1) {
      if (index < size) return result + index * stride;
      result += index % size * stride;
      stride *= size;
    }
    index /= size;
  }
  return result;
}

AxisSplit split_at(const Shape& shape, int first, int end) {
  const std::span<const int64_t> sizes(shape);
  return {element_count(sizes.first(first)), element_count(sizes.subspan(first, end - first)),
          element_count(sizes.subspan(end))};
}

}  // namespace exactq
