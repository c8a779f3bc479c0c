#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

// Errors here give the cause alone; callers name the file.
namespace exactq::io {

// Refuses all but a regular file, since a device or a pipe may never end.
int64_t size_of_file(const std::filesystem::path& path);
std::string read_bytes(const std::filesystem::path& path, int64_t offset, int64_t length);

}  // namespace exactq::io
