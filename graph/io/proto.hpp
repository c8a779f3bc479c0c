#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <string>

#include "graph/model.hpp"

// Between ONNX's protobuf classes and plain data. Readers take the bytes out of their message.
// `file` is where the message came from, or empty; external data is found through it.
namespace exactq::io {

enum class Storage : uint8_t {
  Raw,
  Readable,  // In the typed fields, for the text format.
};

DataType read_data_type(int64_t number);
Tensor read_tensor(onnx::TensorProto& proto, const std::filesystem::path& file);
void write_tensor(const Tensor& tensor, Storage storage, onnx::TensorProto& proto);

std::string read_external_data(const onnx::TensorProto& proto, int64_t length,
                               const std::filesystem::path& file);
std::filesystem::path external_file_of(const onnx::TensorProto& proto,
                                       const std::filesystem::path& file);
// Makes the large initializers refer to the file `location`, and returns that file's contents.
std::string move_to_external_data(onnx::GraphProto& graph, const std::string& location);

// "ai.onnx" is another name for "".
inline std::string canonical_domain(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

// Replaces each call of a local function by its body, and adds the opsets that the bodies import.
void inline_functions(onnx::ModelProto& proto);

Model read_model(onnx::ModelProto& proto, const std::filesystem::path& file);
onnx::ModelProto write_model(const Model& model, Storage storage);

}  // namespace exactq::io
