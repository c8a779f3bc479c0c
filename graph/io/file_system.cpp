#include "graph/io/file_system.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "graph/context.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_directly(const fs::path& path, std::string_view contents) {
  File file(std::fopen(path.c_str(), "wb"));
  const bool written = file && (contents.empty() ||
                                std::fwrite(contents.data(), contents.size(), 1, file.get()) == 1);
  // A full disk may show only when the buffer is flushed.
  return written && std::fclose(file.release()) == 0 ? std::error_code() : last_error();
}

std::error_code write_and_rename(const fs::path& path, std::string_view contents) {
  static std::atomic<uint64_t> serial;
  const fs::path temporary = path.parent_path() / fmt::format(".exactq-{}-{}", getpid(), serial++);
  std::error_code error = write_directly(temporary, contents);
  if (!error) fs::rename(temporary, path, error);
  if (error) std::remove(temporary.c_str());
  return error;
}

}  // namespace

int64_t io::size_of_file(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) throw BadInput("is a directory, not a file");
  if (!error && !fs::is_regular_file(status)) throw BadInput("is not a regular file");
  const uintmax_t size = fs::file_size(path, error);
  if (error) throw BadInput("cannot be read: {}", error.message());
  return static_cast<int64_t>(size);
}

std::string io::read_bytes(const fs::path& path, int64_t offset, int64_t length) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file || fseeko(file.get(), offset, SEEK_SET) != 0) {
    throw BadInput("cannot be read: {}", last_error().message());
  }
  std::string bytes(length, '\0');
  if (std::fread(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) {
    throw BadInput("cannot be read to its end");
  }
  return bytes;
}

std::string read_file(const fs::path& path) {
  return with_context(path.string(),
                      [&] { return io::read_bytes(path, 0, io::size_of_file(path)); });
}

void write_file(const fs::path& path, std::string_view contents) {
  // Renaming would replace a device or a link, where the user means what lies behind it.
  std::error_code absent;
  const fs::path target = fs::canonical(path, absent);
  std::error_code ignored;
  const std::error_code error = fs::is_other(fs::status(path, ignored))
                                    ? write_directly(path, contents)
                                    : write_and_rename(absent ? path : target, contents);
  if (error) throw BadInput("{}: cannot be written: {}", path.string(), error.message());
}

}  // namespace exactq
