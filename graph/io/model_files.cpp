#include <algorithm>
#include <set>

#include "graph/context.hpp"
#include "graph/files.hpp"
#include "graph/io/destination.hpp"
#include "graph/io/formats.hpp"
#include "graph/io/messages.hpp"
#include "graph/io/proto.hpp"
#include "graph/packing.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kRoomForNodes = 1 << 28;
constexpr int64_t kMostWeightsInside = io::kLargestMessage - kRoomForNodes;

io::ParsedModel parse_file(io::InputFile& file, const fs::path& path) {
  const std::string_view bytes = io::message_bytes(file);
  if (!io::is_text(path)) return io::parse_binary_model(bytes);
  io::ParsedModel parsed;
  io::parse_text(bytes, parsed.proto);
  return parsed;
}

// Empty if the file holds none.
onnx::ModelProto message_in(const fs::path& path) try {
  io::InputFile file(path);
  return parse_file(file, path).proto;
} catch (const Error&) {
  return {};
}

std::set<fs::path> external_files_of(const fs::path& path) {
  io::InputFile file(path);
  onnx::ModelProto proto = parse_file(file, path).proto;
  io::inline_functions(proto);
  const io::ExternalReader external(path);
  std::set<fs::path> files;
  const auto add = [&](const onnx::TensorProto& tensor) {
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
      files.insert(external.file_of(tensor));
  };
  for (const onnx::TensorProto& tensor : proto.graph().initializer()) add(tensor);
  for (const onnx::NodeProto& node : proto.graph().node()) {
    for (const onnx::AttributeProto& attribute : node.attribute()) add(attribute.t());
  }
  return files;
}

int64_t weight_bytes(const Model& model) {
  int64_t bytes = 0;
  for (const auto& [name, tensor] : model.initializers)
    bytes += raw_size(tensor.type(), tensor.size());
  for (const ModelNode& node : model.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute))
        bytes += raw_size(tensor->type(), tensor->size());
    }
  }
  return bytes;
}

void save_with_external_data(const Model& model, const fs::path& path) {
  const fs::path name = path.filename();
  io::ExternalWriter external(name.string() + ".data");
  const std::string graph =
      io::serialize_message(io::write_model(model, {io::is_text(path), &external}), path);
  write_folder(path.parent_path(), [&](const fs::path& draft) {
    external.write(draft);
    write_file(draft / name, graph);
  });
}

}  // namespace

Model load_model(const fs::path& path) {
  return with_context(path.string(), [&] {
    io::InputFile file(path);
    return io::read_model(parse_file(file, path), path);
  });
}

Model parse_model(std::string_view bytes) {
  return with_context("the model", [&] {
    io::refuse_other_formats(bytes.substr(0, io::kTellingBytes));
    return io::read_model(io::parse_binary_model(bytes), {});
  });
}

void save_model(const Model& model, const fs::path& path) {
  const int64_t bytes = weight_bytes(model);
  check_output_file(path, FileKind::Model);
  check_output_weights(path, bytes);
  if (bytes > kMostWeightsInside) return save_with_external_data(model, io::Destination(path).path);
  write_file(path, io::serialize_message(io::write_model(model, {io::is_text(path)}), path));
}

std::string serialize_model(const Model& model) {
  return io::serialize_message(io::write_model(model, {}), "the model");
}

std::vector<fs::path> files_of_model(const fs::path& path) {
  std::vector<fs::path> files{path};
  for (const fs::path& file : with_context(path.string(), [&] { return external_files_of(path); }))
    files.push_back(file);
  return files;
}

bool io::holds_model(const fs::path& path) { return message_in(path).graph().output_size() > 0; }

bool is_model_from_exactq(const fs::path& path) {
  return message_in(path).producer_name() == "exactq";
}

void check_output_weights(const fs::path& path, int64_t bytes) {
  if (bytes <= kMostWeightsInside) return;
  const io::Destination destination(path);
  if (destination.is_stream)
    throw BadInput("{}: a model this large needs a file, with its weights beside it",
                   path.string());
  const fs::path data = destination.path.string() + ".data";
  if (!fs::exists(fs::symlink_status(data))) return;
  const auto is_data = [&](const fs::path& file) { return fs::equivalent(file, data); };
  if (io::holds_model(path) && std::ranges::any_of(files_of_model(path), is_data)) return;
  throw BadInput("{}: exists and is not the weights of {}, so it is never overwritten",
                 data.string(), path.string());
}

void refuse_overwriting(const fs::path& input, const fs::path& path) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent) || !fs::exists(input, absent)) return;
  const auto refuse_if_same = [&](const fs::path& file, std::string_view part) {
    if (!fs::equivalent(file, path, absent)) return;
    throw BadInput("{}: holds {} of the model, which is never overwritten", path.string(), part);
  };
  refuse_if_same(input, "the graph");
  for (const fs::path& file :
       with_context(input.string(), [&] { return external_files_of(input); }))
    refuse_if_same(file, "external data");
}

void check_output_files(const std::vector<fs::path>& outputs, const std::vector<fs::path>& models) {
  std::set<fs::path> taken;
  for (const fs::path& file : outputs) {
    if (file.empty()) continue;
    const io::Destination destination(file);
    if (!destination.is_stream && !taken.insert(destination.path / "").second)
      throw BadInput("{}: is named for two outputs, which need a file each", file.string());
    for (const fs::path& model : models) refuse_overwriting(model, file);
  }
}

}  // namespace exactq
