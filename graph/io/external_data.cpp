#include "graph/io/external_data.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "graph/context.hpp"
#include "graph/io/formats.hpp"
#include "graph/io/output_file.hpp"
#include "graph/packing.hpp"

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
    throw BadInput("is outside the model's folder; it must be a relative path without '..'");
  }
  const std::array folders{fs::canonical(fs::absolute(model).parent_path()),
                           fs::canonical(model).parent_path()};
  for (const fs::path& folder : folders) {
    std::error_code absent;
    fs::path path = fs::canonical(folder / location, absent);
    if (absent) continue;
    if (lies_in(path, folders[0]) || lies_in(path, folders[1])) return path;
    throw BadInput("is a link that leads outside the model's folder");
  }
  throw BadInput("is missing; it belongs beside the model");
}

void add_entry(onnx::TensorProto& proto, const char* key, const std::string& value) {
  onnx::StringStringEntryProto& entry = *proto.add_external_data();
  entry.set_key(key);
  entry.set_value(value);
}

std::string place_named(const std::string& location) {
  return fmt::format("external data '{}'", location);
}

}  // namespace

fs::path ExternalReader::file_of(const onnx::TensorProto& proto) const {
  const std::string location = external_place(proto).location;
  return with_context(place_named(location),
                      [&] { return locate_external_file(location, model_); });
}

void ExternalReader::seek(const onnx::TensorProto& proto, int64_t length) {
  const ExternalPlace place = external_place(proto);
  with_context(place_named(place.location), [&] {
    if (place.length.value_or(length) != length) {
      throw BadInput("has length {}, but the tensor needs {} bytes", *place.length, length);
    }
    if (!file_ || location_ != place.location) {
      file_.emplace(locate_external_file(place.location, model_));
      location_ = place.location;
      refuse_lfs_pointer(file_->first_bytes(kTellingBytes));
    }
    if (length > file_->size() - place.offset) {
      throw BadInput("is truncated: it has {} bytes, and the tensor needs {} from offset {}",
                     file_->size(), length, place.offset);
    }
  });
  offset_ = place.offset;
}

void ExternalReader::read(std::span<std::byte> bytes) const {
  with_context(place_named(location_), [&] { file_.value().read(offset_, bytes); });
}

bool ExternalWriter::add(const Tensor& tensor, onnx::TensorProto& proto) {
  // Whole pages let a runtime map the file.
  static constexpr std::array<char, 4096> kPage{};
  if (tensor.bytes().size() < kPage.size()) return false;
  const std::string_view bytes =
      is_packed(tensor.type()) ? packed_.emplace_back(to_raw(tensor)) : characters_of(tensor);
  size_ += pieces_.emplace_back(kPage.data(), -size_ % kPage.size()).size();
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  add_entry(proto, "location", location_);
  add_entry(proto, "offset", std::to_string(size_));
  add_entry(proto, "length", std::to_string(bytes.size()));
  size_ += pieces_.emplace_back(bytes).size();
  return true;
}

void ExternalWriter::write(const fs::path& folder) const {
  write_pieces(folder / location_, pieces_);
}

}  // namespace exactq::io
