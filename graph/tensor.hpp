#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "graph/data_type.hpp"
#include "graph/shape.hpp"

namespace exactq {

// A dense row-major tensor. Copies share their elements, so only a tensor's maker writes to it.
// Types narrower than a byte take a byte each, sign-extended; narrow floats are bit patterns.
class Tensor {
 public:
  Tensor() = default;
  // The elements are not initialized.
  Tensor(DataType type, Shape shape);
  // On memory that `storage` keeps alive.
  Tensor(DataType type, Shape shape, std::shared_ptr<std::byte[]> storage);

  static Tensor zeros(DataType type, Shape shape);
  static Tensor of_integers(DataType type, Shape shape, const std::vector<int64_t>& values);
  static Tensor of_reals(DataType type, Shape shape, const std::vector<double>& values);

  // False only for a default-constructed tensor.
  explicit operator bool() const { return storage_ != nullptr; }

  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }

  std::span<std::byte> bytes() { return {storage_.get(), byte_count()}; }
  std::span<const std::byte> bytes() const { return {storage_.get(), byte_count()}; }

  template <class T>
  std::span<T> elements() {
    return {reinterpret_cast<T*>(storage_.get()), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<const T> elements() const {
    return {reinterpret_cast<const T*>(storage_.get()), static_cast<size_t>(size_)};
  }

  // For integer types. A uint64 above the largest int64 appears as its bit pattern.
  int64_t integer_at(int64_t index) const;
  void set_integer(int64_t index, int64_t value);
  std::vector<int64_t> integers() const;

  // For any type; exact but for 64-bit integers above 2^53. What is set must be a value of the
  // type.
  double real_at(int64_t index) const;
  void set_real(int64_t index, double value);
  std::vector<double> reals() const;

  Tensor reshaped(Shape shape) const { return {type_, std::move(shape), storage_}; }
  Tensor clone() const;

  // The same type, shape and bits.
  bool operator==(const Tensor& other) const;

 private:
  size_t byte_count() const { return static_cast<size_t>(size_) * element_size(type_); }

  DataType type_ = DataType::Float32;
  Shape shape_;
  int64_t size_ = 0;
  std::shared_ptr<std::byte[]> storage_;
};

// Calls `function` with a zero of the C++ type in which a Tensor holds `type`.
template <class Function>
decltype(auto) with_storage_type(DataType type, Function&& function) {
  if (type == DataType::Float32) return function(float{});
  if (type == DataType::Float64) return function(double{});
  const bool has_sign = is_integer(type) && is_signed(type);
  switch (element_size(type)) {
    case 1:
      return has_sign ? function(int8_t{}) : function(uint8_t{});
    case 2:
      return has_sign ? function(int16_t{}) : function(uint16_t{});
    case 4:
      return has_sign ? function(int32_t{}) : function(uint32_t{});
    default:
      return has_sign ? function(int64_t{}) : function(uint64_t{});
  }
}

}  // namespace exactq
