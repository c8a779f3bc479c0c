#pragma once

#include <string>
#include <string_view>

#include "graph/tensor.hpp"

// NumPy's .npy format, versions 1 to 3.
namespace exactq::io {

Tensor parse_npy(std::string_view bytes);

// A type that NumPy lacks is widened: 4- and 2-bit integers to 8 bits, floats to float32.
std::string serialize_npy(const Tensor& tensor);

}  // namespace exactq::io
