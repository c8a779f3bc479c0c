#include "graph/io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>

#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(int error = errno) {
  throw std::system_error(error, std::generic_category());
}

// Names appear in the file system only under the lock, so that abandon_writing() misses none.
struct OpenDrafts {
  std::mutex mutex;
  std::set<fs::path> paths;
  uint64_t serial = 0;
};

// Never destroyed, since a signal can come while the process exits.
OpenDrafts& open_drafts() {
  static auto* const drafts = new OpenDrafts;
  return *drafts;
}

fs::path nearest_existing(fs::path path) {
  while (!fs::exists(path)) path = path.parent_path();
  return path;
}

// Moves all of the entries or, if one fails, none. Those that they replace end up in `from`.
void move_entries(const fs::path& from, const fs::path& to) {
  const std::vector<fs::directory_entry> entries(fs::directory_iterator(from), {});
  const fs::path replaced = from / ".replaced";
  std::vector<std::pair<fs::path, fs::path>> moves;
  for (const fs::directory_entry& entry : entries) {
    const fs::path name = entry.path().filename();
    if (const fs::file_status old = fs::symlink_status(to / name); fs::exists(old)) {
      if (fs::is_directory(old) && !entry.is_directory())
        throw BadInput("{}: is a directory, not a file", (to / name).string());
      moves.emplace_back(to / name, replaced / name);
    }
    moves.emplace_back(entry.path(), to / name);
  }
  fs::create_directory(replaced);
  for (size_t done = 0; done < moves.size(); ++done) {
    if (std::rename(moves[done].first.c_str(), moves[done].second.c_str()) == 0) continue;
    const int error = errno;
    while (done-- > 0) std::rename(moves[done].second.c_str(), moves[done].first.c_str());
    fail_to_write(error);
  }
}

// A hidden file or folder on the file system of its destination. Unless committed, it is removed.
class Draft {
 public:
  enum Kind : uint8_t { File, Folder };

  // A link is followed, since the user means what lies behind it.
  Draft(Kind kind, const fs::path& destination)
      : kind_(kind), destination_(fs::weakly_canonical(fs::absolute(destination))) {
    if (!destination_.has_filename()) destination_ = destination_.parent_path();
    OpenDrafts& drafts = open_drafts();
    const std::lock_guard lock(drafts.mutex);
    const fs::path place =
        kind == File ? destination_.parent_path() : nearest_existing(destination_);
    do {
      path_ = place / fmt::format(".exactq-{}-{}", getpid(), drafts.serial++);
    } while (!create());
    drafts.paths.insert(path_);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  ~Draft() {
    const std::lock_guard lock(open_drafts().mutex);
    std::error_code ignored;
    if (open_drafts().paths.erase(path_) != 0) fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

  void commit() const {
    const std::lock_guard lock(open_drafts().mutex);
    const fs::file_status old = fs::status(destination_);
    if (kind_ == Folder && fs::exists(old)) return move_entries(path_, destination_);
    if (kind_ == Folder) fs::create_directories(destination_.parent_path());
    if (fs::is_regular_file(old)) chmod(path_.c_str(), static_cast<mode_t>(old.permissions()));
    fs::rename(path_, destination_);
    open_drafts().paths.erase(path_);
  }

 private:
  // False if the name is taken, as by a process with the same number on another machine.
  bool create() const {
    const int result = kind_ == File
                           ? open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                           : mkdir(path_.c_str(), 0777);
    if (result < 0 && errno != EEXIST) fail_to_write();
    if (result >= 0 && kind_ == File) close(result);
    return result >= 0;
  }

  Kind kind_;
  fs::path destination_;
  fs::path path_;
};

void write_to_existing(const fs::path& path, std::span<const std::string_view> pieces) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) fail_to_write();
  int error = 0;
  for (std::string_view rest : pieces) {
    while (!rest.empty() && error == 0) {
      const ssize_t count = write(file, rest.data(), rest.size());
      if (count >= 0) rest.remove_prefix(count);
      if (count < 0 && errno != EINTR) error = errno;
    }
  }
  // A network file system may say only now that the disk is full.
  if (close(file) != 0 && error == 0) error = errno;
  if (error != 0) fail_to_write(error);
}

BadInput not_written(const fs::path& path, const std::system_error& error) {
  return BadInput("{}: cannot be written: {}", path.string(), error.code().message());
}

}  // namespace

void io::write_pieces(const fs::path& path, std::span<const std::string_view> pieces) try {
  // A device or a pipe cannot be replaced.
  if (fs::is_other(fs::status(path))) return write_to_existing(path, pieces);
  const Draft draft(Draft::File, path);
  write_to_existing(draft.path(), pieces);
  draft.commit();
} catch (const std::system_error& error) {
  throw not_written(path, error);
}

void write_file(const fs::path& path, std::string_view contents) {
  io::write_pieces(path, {&contents, 1});
}

void write_folder(const fs::path& folder, const std::function<void(const fs::path&)>& fill) try {
  const Draft draft(Draft::Folder, folder);
  try {
    fill(draft.path());
  } catch (const BadInput& error) {
    // The user knows a file by the place where it was to go.
    const std::string_view message = error.what();
    const std::string hidden = draft.path() / "";
    if (!message.starts_with(hidden)) throw;
    throw BadInput("{}{}", (folder / "").string(), message.substr(hidden.size()));
  }
  draft.commit();
} catch (const std::system_error& error) {
  throw not_written(folder, error);
}

void abandon_writing() {
  open_drafts().mutex.lock();
  std::error_code ignored;
  for (const fs::path& path : open_drafts().paths) fs::remove_all(path, ignored);
}

}  // namespace exactq
