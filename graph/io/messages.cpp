#include "graph/io/messages.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>

#include "graph/error.hpp"
#include "graph/io/formats.hpp"
#include "graph/io/output_file.hpp"

namespace exactq::io {
namespace {

namespace protobuf = google::protobuf;
using Wire = protobuf::internal::WireFormatLite;

// As protobuf has for the binary format.
constexpr int kDeepestTextNesting = 100;

struct FirstTextError : protobuf::io::ErrorCollector {
  std::string text;

  void note(int line, std::string_view message) {
    if (text.empty()) text = fmt::format("line {}: {}", line + 1, message);
  }
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int /*column*/, absl::string_view cause) override {
    note(line, cause);
  }
#else
  void AddError(int line, int /*column*/, const std::string& cause) override { note(line, cause); }
#endif
};

void require_sound(bool is_sound) {
  if (!is_sound) throw BadInput("is truncated, corrupt, or not an ONNX file");
}

void check_size(size_t size) {
  if (size > kLargestMessage)
    throw BadInput("is past protobuf's limit of 2 GiB; larger models use external data");
}

void check_size_to_write(size_t size, const std::filesystem::path& path) {
  if (size > kLargestMessage)
    throw BadInput("{}: would be past protobuf's limit of 2 GiB", path.string());
}

protobuf::io::CodedInputStream stream_of(std::string_view bytes) {
  check_size(bytes.size());
  return protobuf::io::CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                        static_cast<int>(bytes.size()));
}

// Calls `visit` for each value of the field, with the fields since the last. Returns the rest.
template <class Visit>
std::string_view split_at_field(int number, std::string_view bytes, Visit visit) {
  const uint32_t wanted = Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED);
  protobuf::io::CodedInputStream stream = stream_of(bytes);
  const auto position = [&] { return static_cast<size_t>(stream.CurrentPosition()); };
  size_t others = 0;
  for (size_t start = 0; start < bytes.size(); start = position()) {
    if (const uint32_t tag = stream.ReadTag(); tag != wanted) {
      require_sound(Wire::SkipField(&stream, tag));
      continue;
    }
    int length = 0;
    require_sound(stream.ReadVarintSizeAsInt(&length) && stream.Skip(length));
    visit(bytes.substr(others, start - others), bytes.substr(position() - length, length));
    others = position();
  }
  return bytes.substr(others);
}

void merge(std::string_view bytes, protobuf::Message& message) {
  if (bytes.empty()) return;
  protobuf::io::CodedInputStream stream = stream_of(bytes);
  require_sound(message.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage());
}

}  // namespace

bool is_text(const std::filesystem::path& path) {
  constexpr std::array kExtensions{".textproto", ".txtpb", ".prototxt", ".pbtxt"};
  return std::ranges::count(kExtensions, path.extension().string()) != 0;
}

std::string_view message_bytes(InputFile& file) {
  refuse_other_formats(file.first_bytes(kTellingBytes));
  check_size(file.size());
  return file.contents();
}

void parse_text(std::string_view text, protobuf::Message& message) {
  FirstTextError error;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(kDeepestTextNesting);
  protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  if (!parser.Parse(&stream, &message)) throw BadInput("{}", error.text);
}

std::vector<std::string_view> merge_except(int number, std::string_view bytes,
                                           protobuf::Message& message) {
  std::vector<std::string_view> values;
  const auto visit = [&](std::string_view others, std::string_view value) {
    merge(others, message);
    values.push_back(value);
  };
  merge(split_at_field(number, bytes, visit), message);
  return values;
}

std::vector<std::string_view> values_of_field(int number, std::string_view bytes) {
  std::vector<std::string_view> values;
  split_at_field(number, bytes,
                 [&](std::string_view, std::string_view value) { values.push_back(value); });
  return values;
}

int64_t count_of_field(int number, std::string_view bytes) {
  int64_t count = 0;
  split_at_field(number, bytes, [&](std::string_view, std::string_view) { ++count; });
  return count;
}

std::string serialize_message(const protobuf::Message& message, const std::filesystem::path& path) {
  check_size_to_write(message.ByteSizeLong(), path);
  if (!is_text(path)) return message.SerializeAsString();
  protobuf::TextFormat::Printer printer;
  printer.SetUseShortRepeatedPrimitives(true);
  std::string text;
  printer.PrintToString(message, &text);
  return text;
}

void write_with_field(const protobuf::Message& message, int number, std::string_view value,
                      const std::filesystem::path& path) {
  using Stream = protobuf::io::CodedOutputStream;
  std::array<uint8_t, 16> key{};
  uint8_t* end =
      Stream::WriteTagToArray(Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED), key.data());
  end = Stream::WriteVarint64ToArray(value.size(), end);
  const std::string start = message.SerializeAsString().append(key.data(), end);
  check_size_to_write(start.size() + value.size(), path);
  write_pieces(path, std::array<std::string_view, 2>{start, value});
}

}  // namespace exactq::io
