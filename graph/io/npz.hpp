#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "graph/tensor.hpp"

namespace exactq::io {

// NumPy's .npz format: a zip archive of .npy files, stored or compressed. The file has `size`
// bytes. An array of a foreign type is left out, unless it is needed or no other is left.
std::map<std::string, Tensor> read_npz(const std::filesystem::path& path, int64_t size,
                                       const std::function<bool(const std::string&)>& is_needed);

}  // namespace exactq::io
