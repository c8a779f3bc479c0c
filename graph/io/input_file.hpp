#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

// Errors here give the cause alone; callers name the file.
namespace exactq::io {

class InputFile {
 public:
  // Refuses all but a regular file, since a device or a pipe may never end.
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  int64_t size() const { return size_; }
  void read(int64_t offset, std::span<std::byte> bytes) const;
  std::string first_bytes(int64_t at_most) const;
  // The whole file, mapped until this object ends.
  std::string_view contents();

 private:
  int descriptor_ = -1;
  int64_t size_ = 0;
  void* mapping_ = nullptr;
};

}  // namespace exactq::io
