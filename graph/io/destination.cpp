#include "graph/io/destination.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>

#include "graph/context.hpp"
#include "graph/io/input_file.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr int64_t kTellingBytesOfAReport = 4096;
constexpr int64_t kLongestStub = 256;
constexpr std::array kKindNames{"JSON report of exactq's", "page of exactq's", "JUnit report",
                                "ONNX model"};
constexpr std::array kExtensions{".json", ".html", ".xml", ".onnx"};

void require(bool holds, int error) {
  if (!holds) throw std::system_error(error, std::generic_category());
}

void require_access(const fs::path& path, int mode) {
  if (faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) != 0) require(false, errno);
}

void require_writable_folder(const fs::path& folder) {
  const fs::path nearest = io::nearest_existing(folder);
  require(fs::is_directory(nearest), ENOTDIR);
  require_access(nearest, W_OK | X_OK);
}

// A placeholder, a message or a Git LFS pointer: a little text with no data or markup in it.
bool is_stub(std::string_view start) {
  return std::ssize(start) < kLongestStub &&
         start.find_first_of("\"<[\0"sv) == std::string_view::npos;
}

// And all that follows it.
std::string_view root_element_of(std::string_view xml) {
  while (xml.starts_with("<?") || xml.starts_with("<!"))
    xml.remove_prefix(std::min(xml.find('<', 1), xml.size()));
  return xml;
}

// The extension counts only for a stub, since config.json and index.html are no reports.
bool is_of_kind(const fs::path& path, FileKind kind) {
  const std::string start = io::InputFile(path).first_bytes(kTellingBytesOfAReport);
  if (start.empty()) return true;
  if (const std::optional<FileKind> report = io::kind_of_report(start)) return report == kind;
  if (kind == FileKind::Junit && root_element_of(start).starts_with("<testsuite")) return true;
  if (kind == FileKind::Model && io::holds_model(path)) return true;
  return path.extension() == kExtensions.at(static_cast<size_t>(kind)) && is_stub(start);
}

}  // namespace

io::Destination::Destination(const fs::path& named) : path(fs::absolute(named)) {
  // As for the system, missing/.. leads nowhere. Otherwise a check would find no file to protect.
  fs::path so_far;
  for (const fs::path& part : path) {
    require(part != ".." || fs::is_directory(so_far), ENOENT);
    so_far /= part;
  }
  constexpr int kMostLinks = 40;
  for (int links = 0;; ++links) {
    require(links < kMostLinks, ELOOP);
    const fs::path folder = fs::weakly_canonical(path.parent_path());
    const std::string name = path.filename();
    path = (folder / name).lexically_normal();
    if (folder.filename() == "fd" && folder.string().starts_with("/proc/")) {
      is_stream = true;
      if (folder.string().starts_with((fs::canonical("/proc/self") / "").string()))
        std::from_chars(name.data(), name.data() + name.size(), descriptor.emplace(-1));
      return;
    }
    if (!fs::is_symlink(path)) break;
    path = folder / fs::read_symlink(path);
  }
  is_stream = fs::is_other(path);
}

fs::path io::nearest_existing(fs::path absolute) {
  while (!fs::exists(absolute)) absolute = absolute.parent_path();
  return absolute;
}

std::optional<FileKind> io::kind_of_report(std::string_view text) {
  text = text.substr(0, kTellingBytesOfAReport);
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (text.starts_with("{\n  \"version\": 1,\n  \"command\": \"")) return FileKind::Json;
  const std::string_view title = text.substr(std::min(text.find("<title>"), text.size()));
  if (text.starts_with("<!DOCTYPE html>") && title.find(": exactq ") < title.find("</title>"))
    return FileKind::Html;
  if (text.starts_with("<?xml") && has("<testsuite name=\"exactq ")) return FileKind::Junit;
  return std::nullopt;
}

BadInput io::not_written(const fs::path& path, const std::system_error& error) {
  return BadInput("{}: cannot be written: {}", path.string(), error.code().message());
}

void check_output_file(const fs::path& path, FileKind kind) try {
  const io::Destination destination(path);
  if (destination.descriptor) {
    const int flags = fcntl(*destination.descriptor, F_GETFL);
    return require(flags >= 0 && (flags & O_ACCMODE) != O_RDONLY, EBADF);
  }
  const fs::file_status status = fs::status(destination.path);
  require(!fs::is_directory(status) && destination.path.has_filename(), EISDIR);
  require(!fs::is_block_file(status) && !fs::is_socket(status), ENXIO);
  if (fs::exists(status)) require_access(destination.path, W_OK);
  if (destination.is_stream) return;
  require_writable_folder(destination.path.parent_path());
  if (!fs::exists(status)) return;
  with_context(path.string(), [&] {
    if (is_of_kind(destination.path, kind)) return;
    throw BadInput("exists and is no {}, so it is never overwritten; name another file",
                   kKindNames.at(static_cast<size_t>(kind)));
  });
} catch (const std::system_error& error) {
  throw io::not_written(path, error);
}

void check_output_folder(const fs::path& folder) try {
  require_writable_folder(io::Destination(folder).path);
} catch (const std::system_error& error) {
  throw io::not_written(folder, error);
}

}  // namespace exactq
