#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "graph/tensor.hpp"

// ONNX's raw layout: little-endian, with 4- and 2-bit elements packed from a byte's low bits up.
namespace exactq {

bool is_packed(DataType type);
int64_t raw_size(DataType type, int64_t count);
// Throws BadInput unless such a tensor has `size` bytes.
void check_raw_size(DataType type, const Shape& shape, int64_t size);

// `bytes` has the tensor's raw size. The tensor takes them over where it can.
Tensor from_raw(DataType type, Shape shape, std::shared_ptr<std::byte[]> bytes);
Tensor from_raw(DataType type, Shape shape, std::string bytes);
std::string to_raw(const Tensor& tensor);
// The same with no copy, for a type that is not packed.
std::string_view characters_of(const Tensor& tensor);

}  // namespace exactq
