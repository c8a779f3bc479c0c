#pragma once

#include <utility>
#include <vector>

#include "graph/shape.hpp"

namespace exactq {

// Parameters that broadcast against a tensor by NumPy's rule: one value, or one for each channel.
template <class T>
struct Array {
  Shape shape;
  std::vector<T> values;

  Array() : values(1) {}
  explicit Array(T value) { values.push_back(std::move(value)); }
  Array(Shape sizes, std::vector<T> row_major)
      : shape(std::move(sizes)), values(std::move(row_major)) {}

  bool is_scalar() const { return values.size() == 1; }

  // The value that meets element `index` of a tensor of shape `to`.
  const T& at(int64_t index, const Shape& to) const {
    return values[is_scalar() ? 0 : broadcast_index(index, shape, to)];
  }

  bool operator==(const Array&) const = default;
};

// Applies `function` elementwise to broadcast arrays.
template <class Result, class Function, class... T>
Array<Result> map_arrays(Function function, const Array<T>&... arrays) {
  Shape shape;
  ((shape = broadcast(shape, arrays.shape).value()), ...);
  const int64_t count = element_count(shape);
  std::vector<Result> values;
  values.reserve(count);
  for (int64_t i = 0; i < count; ++i) values.emplace_back(function(arrays.at(i, shape)...));
  return {std::move(shape), std::move(values)};
}

}  // namespace exactq
