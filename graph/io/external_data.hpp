#pragma once

#include <exactq_onnx.pb.h>

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/io/input_file.hpp"
#include "graph/tensor.hpp"

// Tensors whose bytes lie in a file beside the model's.
namespace exactq::io {

class ExternalReader {
 public:
  // `model` is the file that the tensors are declared in, or empty.
  explicit ExternalReader(std::filesystem::path model) : model_(std::move(model)) {}

  std::filesystem::path file_of(const onnx::TensorProto& proto) const;

  // Opens the tensor's file, and checks that it holds `length` bytes where the tensor says.
  void seek(const onnx::TensorProto& proto, int64_t length);
  void read(std::span<std::byte> bytes) const;

 private:
  std::filesystem::path model_;
  std::string location_;
  std::optional<InputFile> file_;
  int64_t offset_ = 0;
};

class ExternalWriter {
 public:
  explicit ExternalWriter(std::string location) : location_(std::move(location)) {}

  // False if the tensor is small, and stays in the model: shape inference needs those. Else the
  // tensor must outlive the writer.
  bool add(const Tensor& tensor, onnx::TensorProto& proto);
  void write(const std::filesystem::path& folder) const;

 private:
  std::string location_;
  std::vector<std::string_view> pieces_;
  std::deque<std::string> packed_;
  size_t size_ = 0;
};

}  // namespace exactq::io
