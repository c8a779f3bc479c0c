#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.hpp"

// Model and tensor files. Readers throw BadInput or Unsupported, naming the file and the cause.
// Writers write a file whole or not at all.
namespace exactq {

// ONNX's binary format, or protobuf's text format if the name ends in .textproto. Loads external
// data, sorts the nodes, and checks all that does not depend on operators or shapes.
Model load_model(const std::filesystem::path& path);
Model parse_model(std::string_view bytes);
void save_model(const Model& model, const std::filesystem::path& path);
std::string serialize_model(const Model& model);

// The model's own file, and then those of its external data.
std::vector<std::filesystem::path> files_of_model(const std::filesystem::path& path);

// .npy, .pb or .textproto, by the file's name.
Tensor load_tensor(const std::filesystem::path& path);
void save_tensor(const Tensor& tensor, const std::string& name, const std::filesystem::path& path);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace exactq
