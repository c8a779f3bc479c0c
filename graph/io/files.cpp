#include "graph/files.hpp"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <limits>

#include "graph/context.hpp"
#include "graph/io/file_system.hpp"
#include "graph/io/npy.hpp"
#include "graph/io/proto.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;
namespace protobuf = google::protobuf;

constexpr size_t kLargestMessage = std::numeric_limits<int>::max();
constexpr int kDeepestTextNesting = 100;

bool is_text(const fs::path& path) { return path.extension() == ".textproto"; }
bool is_npy(const fs::path& path) { return path.extension() == ".npy"; }
io::Storage storage_for(const fs::path& path) {
  return is_text(path) ? io::Storage::Readable : io::Storage::Raw;
}

// The files that people most often bring by mistake, known by their first bytes.
void refuse_other_formats(std::string_view bytes) {
  if (bytes.empty()) throw BadInput("is empty");
  if (bytes.starts_with("version https://git-lfs")) {
    throw BadInput("is a Git LFS pointer; fetch the real file with `git lfs pull`");
  }
  if (bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3") {
    throw BadInput("is a TFLite model; convert it to ONNX first");
  }
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\x80\x02\x8a\x0a")) {
    throw BadInput("is a PyTorch file or another archive; export it to ONNX first");
  }
}

struct FirstTextError : protobuf::io::ErrorCollector {
  std::string text;

#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int /*column*/, absl::string_view message) override{
#else
  void AddError(int line, int /*column*/, const std::string& message) override {
#endif
      if (text.empty()) text = fmt::format("line {}: {}", line + 1, std::string(message));
}
};  // namespace

void parse_text(const std::string& text, protobuf::Message& message) {
  FirstTextError error;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(kDeepestTextNesting);
  if (!parser.ParseFromString(text, &message)) throw BadInput("{}", error.text);
}

void parse_binary(std::string_view bytes, protobuf::Message& message) {
  if (bytes.size() > kLargestMessage ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw BadInput("is truncated, corrupt, or not an ONNX file");
  }
}

std::string read_contents(const fs::path& path) {
  const int64_t size = io::size_of_file(path);
  if (!is_npy(path) && std::cmp_greater(size, kLargestMessage)) {
    throw BadInput("is past protobuf's limit of 2 GiB; larger models use external data");
  }
  std::string bytes = io::read_bytes(path, 0, size);
  refuse_other_formats(bytes);
  return bytes;
}

template <class Message>
Message load_message(const fs::path& path) {
  Message message;
  is_text(path) ? parse_text(read_contents(path), message)
                : parse_binary(read_contents(path), message);
  return message;
}

// In the format that a file of this name has.
std::string serialize_message(const protobuf::Message& message, const fs::path& path) {
  if (message.ByteSizeLong() > kLargestMessage) {
    throw BadInput("{}: would be past protobuf's limit of 2 GiB", path.string());
  }
  if (!is_text(path)) return message.SerializeAsString();
  protobuf::TextFormat::Printer printer;
  printer.SetUseShortRepeatedPrimitives(true);
  std::string text;
  printer.PrintToString(message, &text);
  return text;
}

void save_with_external_data(onnx::ModelProto& proto, const fs::path& path) {
  const fs::path data_path = path.string() + ".data";
  const std::string data = io::move_to_external_data(*proto.mutable_graph(), data_path.filename());
  const std::string model = serialize_message(proto, path);
  write_file(data_path, data);
  try {
    write_file(path, model);
  } catch (const Error&) {
    std::remove(data_path.c_str());
    throw;
  }
}

}  // namespace exactq

Model load_model(const fs::path& path) {
  return with_context(path.string(), [&] {
    auto proto = load_message<onnx::ModelProto>(path);
    return io::read_model(proto, path);
  });
}

std::vector<fs::path> files_of_model(const fs::path& path) {
  return with_context(path.string(), [&] {
    auto proto = load_message<onnx::ModelProto>(path);
    io::inline_functions(proto);
    std::vector<fs::path> files{path};
    const auto add = [&](const onnx::TensorProto& tensor) {
      if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
        files.push_back(io::external_file_of(tensor, path));
      }
    };
    for (const onnx::TensorProto& tensor : proto.graph().initializer()) add(tensor);
    for (const onnx::NodeProto& node : proto.graph().node()) {
      for (const onnx::AttributeProto& attribute : node.attribute()) add(attribute.t());
    }
    return files;
  });
}

Model parse_model(std::string_view bytes) {
  return with_context("the model", [&] {
    refuse_other_formats(bytes);
    onnx::ModelProto proto;
    parse_binary(bytes, proto);
    return io::read_model(proto, {});
  });
}

void save_model(const Model& model, const fs::path& path) {
  onnx::ModelProto proto = io::write_model(model, storage_for(path));
  if (proto.ByteSizeLong() > kLargestMessage) {
    save_with_external_data(proto, path);
  } else {
    write_file(path, serialize_message(proto, path));
  }
}

std::string serialize_model(const Model& model) {
  return serialize_message(io::write_model(model, io::Storage::Raw), "the model");
}

Tensor load_tensor(const fs::path& path) {
  return with_context(path.string(), [&] {
    if (is_npy(path)) return io::parse_npy(read_contents(path));
    auto proto = load_message<onnx::TensorProto>(path);
    return io::read_tensor(proto, path);
  });
}

void save_tensor(const Tensor& tensor, const std::string& name, const fs::path& path) {
  if (is_npy(path)) return write_file(path, io::serialize_npy(tensor));
  onnx::TensorProto proto;
  proto.set_name(name);
  io::write_tensor(tensor, storage_for(path), proto);
  write_file(path, serialize_message(proto, path));
}

}  // namespace exactq
