#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "graph/tensor.hpp"

namespace exactq::io {

// NumPy's .npz format: a zip archive of .npy files, stored or compressed. The file has `size`
// bytes.
std::map<std::string, Tensor> read_npz(const std::filesystem::path& path, int64_t size);

}  // namespace exactq::io
