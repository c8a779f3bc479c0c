#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "graph/exceptions.hpp"
#include "graph/tensor.hpp"

// NumPy's .npy format, versions 1 to 3.
namespace exactq::io {

// Fills a buffer with the next bytes of a file, or throws.
using ReadNext = std::function<void(std::span<std::byte>)>;

// An array is sound, but holds strings, objects or the like.
class ForeignType : public BadInput {
 public:
  using BadInput::BadInput;
};

// From a file of `size` bytes.
Tensor read_npy(int64_t size, const ReadNext& read);

// A type that NumPy lacks is widened: 4- and 2-bit integers to 8 bits, floats to float32.
void write_npy(const Tensor& tensor, const std::filesystem::path& path);

}  // namespace exactq::io
