#include "graph/io/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "graph/context.hpp"
#include "graph/files.hpp"
#include "graph/limits.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_read(std::error_code error = {errno, std::generic_category()}) {
  throw BadInput("cannot be read: {}", error.message());
}

}  // namespace

io::InputFile::InputFile(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) fail_to_read(error);
  if (fs::is_directory(status)) throw BadInput("is a directory, not a file");
  if (!fs::is_regular_file(status)) throw BadInput("is a pipe or a device, not a regular file");
  size_ = static_cast<int64_t>(fs::file_size(path, error));
  if (error) fail_to_read(error);
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail_to_read();
}

io::InputFile::~InputFile() {
  if (mapping_ != nullptr) munmap(mapping_, size_);
  close(descriptor_);
}

void io::InputFile::read(int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to_read();
    if (count == 0) throw BadInput("is truncated");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::string io::InputFile::first_bytes(int64_t at_most) const {
  std::string bytes(std::min(size_, at_most), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string_view io::InputFile::contents() {
  if (mapping_ == nullptr && size_ > 0) {
    void* const mapping = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor_, 0);
    if (mapping == MAP_FAILED) fail_to_read();
    mapping_ = mapping;
  }
  return {static_cast<const char*>(mapping_), static_cast<size_t>(size_)};
}

std::string read_file(const fs::path& path) {
  return with_context(path.string(), [&] {
    const io::InputFile file(path);
    if (file.size() > limits::kTextBytes)
      throw BadInput("is past the limit of {} bytes for a text file", limits::kTextBytes);
    return file.first_bytes(file.size());
  });
}

}  // namespace exactq
