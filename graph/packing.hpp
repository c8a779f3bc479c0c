#pragma once

#include <string>

#include "graph/tensor.hpp"

// ONNX's raw layout: little-endian, with 4- and 2-bit elements packed from a byte's low bits up.
namespace exactq {

bool is_packed(DataType type);
int64_t raw_size(DataType type, int64_t count);

// `bytes` has the tensor's raw size.
Tensor from_raw(DataType type, Shape shape, std::string bytes);
std::string to_raw(const Tensor& tensor);

}  // namespace exactq
