#include "graph/context.hpp"
#include "graph/files.hpp"
#include "graph/io/formats.hpp"
#include "graph/io/messages.hpp"
#include "graph/io/npy.hpp"
#include "graph/io/npz.hpp"
#include "graph/io/proto.hpp"
#include "graph/packing.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

Tensor read_npy_file(const io::InputFile& file) {
  int64_t offset = 0;
  return io::read_npy(file.size(), [&](std::span<std::byte> bytes) {
    file.read(offset, bytes);
    offset += std::ssize(bytes);
  });
}

std::pair<std::string, Tensor> read_tensor_message(io::InputFile& file, const fs::path& path) try {
  const std::string_view bytes = io::message_bytes(file);
  onnx::TensorProto proto;
  std::string_view raw_data;
  if (io::is_text(path)) {
    io::parse_text(bytes, proto);
  } else {
    raw_data = io::parse_tensor(bytes, proto);
  }
  return {proto.name(), io::TensorReader(path).read(proto, raw_data)};
} catch (const Unsupported& error) {
  // No model that can be loaded takes such a tensor, so it is the file that is wrong.
  throw BadInput("{}", error.what());
}

}  // namespace

std::map<std::string, Tensor> load_tensors(
    const fs::path& path, const std::function<bool(const std::string&)>& is_needed) {
  return with_context(path.string(), [&]() -> std::map<std::string, Tensor> {
    io::InputFile file(path);
    const std::string start = file.first_bytes(io::kTellingBytes);
    if (io::is_zip(start)) return io::read_npz(path, file.size(), is_needed);
    if (start.starts_with(io::kNpyMagic)) return {{"", read_npy_file(file)}};
    if (path.extension() != ".npy" && path.extension() != ".npz")
      return {read_tensor_message(file, path)};
    io::refuse_other_formats(start);
    throw BadInput("is not a {} file", path.extension().string());
  });
}

Tensor load_tensor(const fs::path& path) {
  const std::map<std::string, Tensor> tensors = load_tensors(path);
  if (tensors.size() != 1)
    throw BadInput("{}: holds {} arrays, where one is wanted", path.string(), tensors.size());
  return tensors.begin()->second;
}

void save_tensor(const Tensor& tensor, const std::string& name, const fs::path& path) {
  if (path.extension() == ".npy") return io::write_npy(tensor, path);
  onnx::TensorProto proto;
  proto.set_name(name);
  if (io::is_text(path) || is_packed(tensor.type())) {
    io::TensorWriter{io::is_text(path)}.write(tensor, proto);
    return write_file(path, io::serialize_message(proto, path));
  }
  io::write_type_and_shape(tensor, proto);
  io::write_with_field(proto, onnx::TensorProto::kRawDataFieldNumber, characters_of(tensor), path);
}

}  // namespace exactq
