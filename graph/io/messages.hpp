#pragma once

#include <google/protobuf/message.h>

#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "graph/io/input_file.hpp"

// Protobuf's binary and text formats.
namespace exactq::io {

inline constexpr int64_t kLargestMessage = std::numeric_limits<int>::max();

// By the extensions that ONNX gives the text format.
bool is_text(const std::filesystem::path& path);

// The contents of a file that is to hold one message. Refuses one that cannot.
std::string_view message_bytes(InputFile& file);

void parse_text(std::string_view text, google::protobuf::Message& message);

// Merges `bytes` into `message`, but for the length-delimited field `number`, whose values it
// returns as they lie. Protobuf would copy them, and they can be most of a file.
std::vector<std::string_view> merge_except(int number, std::string_view bytes,
                                           google::protobuf::Message& message);
// The values of a length-delimited field, or their number, with nothing parsed.
std::vector<std::string_view> values_of_field(int number, std::string_view bytes);
int64_t count_of_field(int number, std::string_view bytes);

// In the format that a file of this name has.
std::string serialize_message(const google::protobuf::Message& message,
                              const std::filesystem::path& path);

// Writes the message and one more length-delimited field, whose value is not copied on the way.
void write_with_field(const google::protobuf::Message& message, int number, std::string_view value,
                      const std::filesystem::path& path);

}  // namespace exactq::io
