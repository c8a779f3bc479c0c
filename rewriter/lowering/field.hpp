#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/array.hpp"
#include "graph/operators.hpp"
#include "graph/tensor.hpp"

namespace exactq::rewriter {

// An exact scale or offset, which varies along the axes where its shape is not 1. It is an Array
// whose values never change, so that copies share them.
class Field {
 public:
  Field();  // Zero.
  explicit Field(Rational value) : Field(Array(std::move(value))) {}
  Field(Array<Rational> array);

  Shape shape;
  std::span<const Rational> values;

  bool is_scalar() const { return values.size() == 1; }
  const Rational& at(int64_t index, const Shape& to) const {
    return values[is_scalar() ? 0 : broadcast_index(index, shape, to)];
  }
  Array<Rational> copy() const { return {shape, {values.begin(), values.end()}}; }

 private:
  std::shared_ptr<const std::vector<Rational>> owner_;
};

// Thrown when an affine form would outgrow what integers can carry. The value then has none.
struct Outgrown {};

// Throws Outgrown if a field of this shape is more than a list for one axis, and too large.
void check_field_size(const Shape& shape);

// The shape that these fields or arrays broadcast to, if a field may have it.
Shape joint_shape(const auto&... arrays) {
  Shape shape;
  ((shape = broadcast(shape, arrays.shape).value()), ...);
  check_field_size(shape);
  return shape;
}

// Applies `function` elementwise to broadcast fields or arrays.
template <class Result>
Array<Result> map_fields(auto function, const auto&... arrays) {
  Array<Result> result(joint_shape(arrays...), {});
  const int64_t count = element_count(result.shape);
  result.values.reserve(count);
  for (int64_t i = 0; i < count; ++i)
    result.values.emplace_back(function(arrays.at(i, result.shape)...));
  return result;
}

// Drops the axes along which `array` does not vary.
template <class T>
Array<T> compacted(Array<T> array) {
  for (int axis = 0; axis < std::ssize(array.shape); ++axis) {
    const auto [outer, length, inner] = split_at(array.shape, axis);
    if (length <= 1) continue;
    bool varies = false;
    for (int64_t i = 0; i < std::ssize(array.values) && !varies; ++i) {
      varies = array.values[i] != array.values[i - i / inner % length * inner];
    }
    if (varies) continue;
    std::vector<T> kept;
    for (int64_t i = 0; i < outer * inner; ++i) {
      kept.push_back(std::move(array.values[i / inner * length * inner + i % inner]));
    }
    array.values = std::move(kept);
    array.shape[axis] = 1;
  }
  if (array.is_scalar()) array.shape.clear();
  return array;
}

Field operator+(const Field& a, const Field& b);
Field operator*(const Field& a, const Field& b);
Field operator-(const Field& a);

bool is_everywhere(const Field& field, int value);
bool is_whole(const Field& field);
bool is_list(const Shape& shape);  // At most one axis is not 1.
bool varies_along(const Field& field, const std::vector<int>& axes, size_t rank);

// The tensor must be finite.
Field field_of(const Tensor& tensor);

// A list of values along `axis` of a tensor of rank `rank`.
Field field_along(std::vector<Rational> values, int axis, size_t rank);

}  // namespace exactq::rewriter
