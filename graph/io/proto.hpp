#pragma once

#include <exactq_onnx.pb.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graph/io/external_data.hpp"
#include "graph/model.hpp"

// Between ONNX's protobuf classes and plain data.
namespace exactq::io {

DataType read_data_type(int64_t number);

// Parses a TensorProto but for its raw_data, which it returns as it lies in `bytes`.
std::string_view parse_tensor(std::string_view bytes, onnx::TensorProto& proto);

// Reads the tensors of one file.
class TensorReader {
 public:
  // `file` may be empty. External data is found through it.
  explicit TensorReader(const std::filesystem::path& file) : external_(file) {}

  // `raw_data` stands for the message's own, unless it is empty.
  Tensor read(const onnx::TensorProto& proto, std::string_view raw_data = {});

 private:
  std::shared_ptr<std::byte[]> allocate(int64_t size);

  ExternalReader external_;
  int64_t allocated_ = 0;
  std::shared_ptr<std::byte[]> block_;
  int64_t used_of_block_ = 0;
};

void write_type_and_shape(const Tensor& tensor, onnx::TensorProto& proto);

struct TensorWriter {
  bool is_readable = false;  // In the typed fields, for the text format.
  ExternalWriter* external = nullptr;

  void write(const Tensor& tensor, onnx::TensorProto& proto) const;
};

// "ai.onnx" is another name for "".
inline std::string canonical_domain(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

// Replaces each call of a local function by its body, and adds the opsets that the bodies import.
void inline_functions(onnx::ModelProto& proto);

struct ParsedModel {
  onnx::ModelProto proto;
  // For each initializer, as parse_tensor() returns it. None, if the message has its own.
  std::vector<std::string_view> raw_data;
};

// The result refers to `bytes`.
ParsedModel parse_binary_model(std::string_view bytes);
Model read_model(ParsedModel parsed, const std::filesystem::path& file);
onnx::ModelProto write_model(const Model& model, const TensorWriter& tensors);

}  // namespace exactq::io
