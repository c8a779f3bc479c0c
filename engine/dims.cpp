#include "engine/dims.hpp"

#include <numeric>

namespace exactq::engine {

Order row_major(int rank) {
  Order order = Dims::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order channels_last(int rank) {
  Order order{0};
  for (int axis = 2; axis < rank; ++axis) order.push_back(axis);
  order.push_back(1);
  return order;
}

Dims dense_strides(const Dims& shape, const Order& order) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int place = order.rank(); place-- > 0; stride *= shape[order[place]]) {
    strides[order[place]] = stride;
  }
  return strides;
}

Dims stretched_strides(const Dims& shape, const Dims& strides, const Dims& to) {
  Dims result = Dims::filled(to.rank(), 0);
  for (int back = 1; back <= std::min(shape.rank(), to.rank()); ++back) {
    const int axis = shape.rank() - back;
    if (shape[axis] != 1) result[to.rank() - back] = strides[axis];
  }
  return result;
}

Dims stretched_strides(const Shape& row_major_shape, const Dims& to) {
  const Dims shape(row_major_shape);
  return stretched_strides(shape, dense_strides(shape, row_major(shape.rank())), to);
}

int64_t dot(const Dims& coordinates, const Dims& strides) {
  return std::inner_product(coordinates.begin(), coordinates.end(), strides.begin(), int64_t{0});
}

Dims coordinates_at(int64_t index, const Dims& shape) {
  Dims coordinates = Dims::filled(shape.rank(), 0);
  for (int axis = shape.rank(); axis-- > 0 && index != 0; index /= shape[axis]) {
    coordinates[axis] = index % shape[axis];
  }
  return coordinates;
}

void list_offsets(const Dims& shape, const Dims& strides, int64_t first,
                  std::span<int64_t> offsets) {
  Dims at = coordinates_at(first, shape);
  const int64_t step = strides.back();
  while (!offsets.empty()) {
    const int64_t count = std::min(shape.back() - at.back(), std::ssize(offsets));
    int64_t offset = dot(at, strides);
    for (int64_t i = 0; i < count; ++i, offset += step) offsets[i] = offset;
    offsets = offsets.subspan(count);
    at.back() = 0;
    for (int axis = shape.rank() - 1; axis-- > 0 && ++at[axis] == shape[axis];) at[axis] = 0;
  }
}

}  // namespace exactq::engine
