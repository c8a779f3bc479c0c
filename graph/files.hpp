#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.hpp"

// Model and tensor files. Readers throw BadInput or Unsupported, naming the file and the cause.
// Writers write whole or not at all, and one that fails leaves what was there before. A model or a
// report never replaces a file of another kind.
namespace exactq {

// ONNX's binary format, or protobuf's text format under a name such as .textproto. Loads external
// data, sorts the nodes, and checks all that does not depend on operators or shapes.
Model load_model(const std::filesystem::path& path);
Model parse_model(std::string_view bytes);
// The weights of a model near or past 2 GiB go beside it, to its name with ".data" added.
void save_model(const Model& model, const std::filesystem::path& path);
std::string serialize_model(const Model& model);

// The file itself, and those of its external data.
std::vector<std::filesystem::path> files_of_model(const std::filesystem::path& path);
bool is_model_from_exactq(const std::filesystem::path& path);

enum class FileKind : uint8_t { Json, Html, Junit, Model };
// These throw BadInput if the place cannot be written to, or holds something of another kind.
// Folders above it need not exist.
void check_output_file(const std::filesystem::path& path, FileKind kind);
void check_output_folder(const std::filesystem::path& folder);
// For the file beside `path` that the weights go to, if they take this many bytes.
void check_output_weights(const std::filesystem::path& path, int64_t bytes);

// Throws BadInput if writing `path` would replace the model at `input` or its external data.
void refuse_overwriting(const std::filesystem::path& input, const std::filesystem::path& path);
// The same for each output and model, and for two outputs in one file. Empty paths do not count.
void check_output_files(const std::vector<std::filesystem::path>& outputs,
                        const std::vector<std::filesystem::path>& models);

// By name: the arrays of a .npz file, or the one tensor of a .pb, .textproto or .npy file. That of
// a .npy file has the name "". With `is_needed`, an array that is not needed may have any type, and
// is left out if no tensor has that.
std::map<std::string, Tensor> load_tensors(
    const std::filesystem::path& path,
    const std::function<bool(const std::string&)>& is_needed = nullptr);
// From a file that holds just one.
Tensor load_tensor(const std::filesystem::path& path);
// .npy, .pb or .textproto, by the file's name.
void save_tensor(const Tensor& tensor, const std::string& name, const std::filesystem::path& path);

// A text file that a user wrote.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view contents);

using FillFolder = std::function<void(const std::filesystem::path& draft)>;
// Has `fill` write into a hidden folder, whose files then replace those at the same paths below
// `folder`. That and its parents are made if need be. The files `stale`, by their paths below it,
// are removed in the same step; all others stay.
void write_folder(const std::filesystem::path& folder, const FillFolder& fill,
                  const std::vector<std::filesystem::path>& stale = {});
// Throws BadInput unless `folder` is new or empty, both before and after `fill`.
void write_new_folder(const std::filesystem::path& folder, const FillFolder& fill);

// For a process that is about to end early: removes all that the writers have begun, and blocks
// them for good. It takes a lock, so it is not for a signal handler.
void abandon_writing();

}  // namespace exactq
