#include <algorithm>
#include <charconv>

#include "graph/context.hpp"
#include "graph/io/file_system.hpp"
#include "graph/io/proto.hpp"

namespace exactq::io {
namespace {

namespace fs = std::filesystem;

struct ExternalPlace {
  std::string location;
  int64_t offset = 0;
  std::optional<int64_t> length;
};

int64_t parse_count(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0) {
    throw BadInput("its external data has the bad {} '{}'", entry.key(), text);
  }
  return count;
}

ExternalPlace external_place(const onnx::TensorProto& proto) {
  ExternalPlace place;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") place.location = entry.value();
    if (entry.key() == "offset") place.offset = parse_count(entry);
    if (entry.key() == "length") place.length = parse_count(entry);
  }
  if (place.location.empty()) throw BadInput("its external data has no location");
  return place;
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

// A download cache keeps a model and its data as links into one folder of blobs, so the folder
// that the model's own link leads to counts as its folder too.
fs::path locate_external_file(const fs::path& location, const fs::path& model) {
  if (model.empty()) throw BadInput("cannot be found, since the model is not in a file");
  if (location.has_root_path() ||
      std::find(location.begin(), location.end(), "..") != location.end()) {
    throw BadInput("must be a relative path without '..'");
  }
  const std::array folders{fs::canonical(fs::absolute(model).parent_path()),
                           fs::canonical(model).parent_path()};
  for (const fs::path& folder : folders) {
    std::error_code absent;
    fs::path path = fs::canonical(folder / location, absent);
    if (absent) continue;
    if (lies_in(path, folders[0]) || lies_in(path, folders[1])) return path;
    throw BadInput("is a link that leads out of the model's folder");
  }
  throw BadInput("is missing; it belongs beside the model");
}

void add_entry(onnx::TensorProto& proto, const char* key, const std::string& value) {
  onnx::StringStringEntryProto& entry = *proto.add_external_data();
  entry.set_key(key);
  entry.set_value(value);
}

}  // namespace

std::string read_external_data(const onnx::TensorProto& proto, int64_t length,
                               const fs::path& file) {
  const ExternalPlace place = external_place(proto);
  return with_context(fmt::format("external data '{}'", place.location), [&] {
    if (place.length.value_or(length) != length) {
      throw BadInput("has length {}, but the tensor needs {} bytes", *place.length, length);
    }
    const fs::path path = locate_external_file(place.location, file);
    if (const int64_t size = size_of_file(path); length > size - place.offset) {
      throw BadInput("is truncated: it has {} bytes, and the tensor needs {} from offset {}", size,
                     length, place.offset);
    }
    return read_bytes(path, place.offset, length);
  });
}

fs::path external_file_of(const onnx::TensorProto& proto, const fs::path& file) {
  const std::string location = external_place(proto).location;
  return with_context(fmt::format("external data '{}'", location),
                      [&] { return locate_external_file(location, file); });
}

std::string move_to_external_data(onnx::GraphProto& graph, const std::string& location) {
  // Whole pages let a runtime map the file. Smaller tensors stay, as shape inference needs them.
  constexpr size_t kPage = 4096;
  std::string contents;
  contents.reserve(graph.ByteSizeLong() + kPage * graph.initializer_size());
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
    if (tensor.raw_data().size() < kPage) continue;
    const std::unique_ptr<std::string> bytes(tensor.release_raw_data());
    contents.resize((contents.size() + kPage - 1) / kPage * kPage);
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    add_entry(tensor, "location", location);
    add_entry(tensor, "offset", std::to_string(contents.size()));
    add_entry(tensor, "length", std::to_string(bytes->size()));
    contents += *bytes;
  }
  return contents;
}

}  // namespace exactq::io
