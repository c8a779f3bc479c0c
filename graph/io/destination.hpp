#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>

#include "graph/exceptions.hpp"
#include "graph/files.hpp"

// What the path of an output leads to.
namespace exactq::io {

struct Destination {
  // Follows links, since the user means what lies behind them. Throws std::system_error.
  explicit Destination(const std::filesystem::path& named);

  std::filesystem::path path;
  // A pipe, a device or an open descriptor, such as /dev/stdout. It is added to, never replaced.
  bool is_stream = false;
  std::optional<int> descriptor;  // If it is one of this process.
};

std::filesystem::path nearest_existing(std::filesystem::path absolute);

// Nothing unless the text starts as one of exactq's reports does.
std::optional<FileKind> kind_of_report(std::string_view text);
bool holds_model(const std::filesystem::path& path);

BadInput not_written(const std::filesystem::path& path, const std::system_error& error);

}  // namespace exactq::io
