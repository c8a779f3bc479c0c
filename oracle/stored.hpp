#pragma once

#include "graph/tensor.hpp"

namespace exactq::oracle {

// Tensor::real_at(), inline for the commonest types.
class Stored {
 public:
  explicit Stored(const Tensor& tensor)
      : tensor_(&tensor), data_(tensor.elements<std::byte>().data()), type_(tensor.type()) {}

  double operator[](int64_t index) const {
    if (type_ == DataType::Float32) return load<float>(index);
    if (type_ == DataType::UInt8 || type_ == DataType::UInt4) return load<uint8_t>(index);
    if (type_ == DataType::Int8 || type_ == DataType::Int4) return load<int8_t>(index);
    if (type_ == DataType::Int32) return load<int32_t>(index);
    return tensor_->real_at(index);
  }

  // The exact value, which for a 64-bit integer may not be a double.
  template <class Number>
  Number number(int64_t index) const {
    if (type_ != DataType::Int64 && type_ != DataType::UInt64) return Number((*this)[index]);
    return Number::of_integer(load<uint64_t>(index), type_ == DataType::Int64);
  }

 private:
  template <class T>
  T load(int64_t index) const {
    return reinterpret_cast<const T*>(data_)[index];
  }

  const Tensor* tensor_;
  const std::byte* data_;
  DataType type_;
};

}  // namespace exactq::oracle
