#include <set>

#include "graph/context.hpp"
#include "graph/files.hpp"
#include "graph/io/formats.hpp"
#include "graph/io/messages.hpp"
#include "graph/io/proto.hpp"
#include "graph/packing.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

io::ParsedModel parse_file(io::InputFile& file, const fs::path& path) {
  const std::string_view bytes = io::message_bytes(file);
  if (!io::is_text(path)) return io::parse_binary_model(bytes);
  io::ParsedModel parsed;
  io::parse_text(bytes, parsed.proto);
  return parsed;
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
  write_folder(path.has_parent_path() ? path.parent_path() : ".", [&](const fs::path& draft) {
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
  constexpr int64_t kRoomForNodes = 1 << 28;
  if (weight_bytes(model) > io::kLargestMessage - kRoomForNodes)
    return save_with_external_data(model, path);
  write_file(path, io::serialize_message(io::write_model(model, {io::is_text(path)}), path));
}

std::string serialize_model(const Model& model) {
  return io::serialize_message(io::write_model(model, {}), "the model");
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
    std::error_code ignored;
    if (file.empty() || fs::is_other(file, ignored)) continue;
    if (!taken.insert(fs::weakly_canonical(fs::absolute(file))).second)
      throw BadInput("{}: is named for two outputs, which need a file each", file.string());
    for (const fs::path& model : models) refuse_overwriting(model, file);
  }
}

}  // namespace exactq
