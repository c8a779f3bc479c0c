#include "graph/io/output_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>

#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/io/destination.hpp"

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

constexpr std::string_view kDraftPrefix = ".exactq-";

bool holds_only_drafts(const fs::path& folder) {
  return std::ranges::all_of(fs::directory_iterator(folder), [](const fs::directory_entry& entry) {
    return entry.path().filename().string().starts_with(kDraftPrefix);
  });
}

void require_new(const fs::path& folder) {
  if (fs::exists(folder) && !(fs::is_directory(folder) && holds_only_drafts(folder)))
    throw BadInput("{}: exists already; name a new or empty folder", folder.string());
}

// Moves a draft's entries into a folder that exists. No folder is ever replaced, only files.
class Merger {
 public:
  Merger(fs::path draft, fs::path folder) : draft_(std::move(draft)), folder_(std::move(folder)) {}

  // Makes all of the moves or, if one fails, none. What they replace ends up in the draft.
  void run(const std::vector<fs::path>& stale) {
    displaced_.insert(stale.begin(), stale.end());
    plan({});
    // Of two that fill one new folder at once, the later then fails before it replaces a file.
    std::ranges::partition(added_, [&](const fs::path& x) { return fs::is_directory(draft_ / x); });
    const fs::path replaced = draft_ / ".replaced";
    fs::create_directory(replaced);
    std::vector<std::pair<fs::path, fs::path>> moves;
    for (const fs::path& file : displaced_)
      moves.emplace_back(folder_ / file, replaced / std::to_string(moves.size()));
    for (const fs::path& entry : added_) moves.emplace_back(draft_ / entry, folder_ / entry);
    for (size_t done = 0; done < moves.size(); ++done) {
      if (std::rename(moves[done].first.c_str(), moves[done].second.c_str()) == 0) continue;
      const int error = errno;
      while (done-- > 0) std::rename(moves[done].second.c_str(), moves[done].first.c_str());
      fail_to_write(error);
    }
    for (const fs::path& file : stale) {
      for (fs::path above = file.parent_path(); !above.empty(); above = above.parent_path()) {
        if (!fs::exists(draft_ / above)) rmdir((folder_ / above).c_str());
      }
    }
  }

 private:
  void plan(const fs::path& below) {
    for (const fs::directory_entry& entry : fs::directory_iterator(draft_ / below)) {
      const fs::path name = below / entry.path().filename();
      const fs::file_status old = fs::symlink_status(folder_ / name);
      if (fs::is_directory(old) && entry.is_directory()) {
        plan(name);
        continue;
      }
      if (fs::is_directory(old))
        throw BadInput("{}: is a directory, not a file", (folder_ / name).string());
      if (fs::exists(old) && (entry.is_directory() || fs::is_other(old)))
        throw BadInput("{}: is in the way, and is never overwritten", (folder_ / name).string());
      if (fs::exists(old)) displaced_.insert(name);
      added_.push_back(name);
    }
  }

  fs::path draft_;
  fs::path folder_;
  std::set<fs::path> displaced_;
  std::vector<fs::path> added_;
};

// A hidden file or folder on the file system of its destination. Unless committed, it is removed.
class Draft {
 public:
  enum Kind : uint8_t { File, Folder, NewFolder };

  Draft(Kind kind, const io::Destination& destination)
      : kind_(kind), destination_(destination.path) {
    if (!destination_.has_filename()) destination_ = destination_.parent_path();
    OpenDrafts& drafts = open_drafts();
    const std::lock_guard lock(drafts.mutex);
    const fs::path place =
        kind == File ? destination_.parent_path() : io::nearest_existing(destination_);
    do {
      path_ = place / fmt::format("{}{}-{}", kDraftPrefix, getpid(), drafts.serial++);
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

  void commit(const std::vector<fs::path>& stale = {}) const {
    const std::lock_guard lock(open_drafts().mutex);
    const fs::file_status old = fs::status(destination_);
    if (kind_ == NewFolder) require_new(destination_);
    if (kind_ != File && fs::exists(old)) return Merger(path_, destination_).run(stale);
    if (kind_ != File) fs::create_directories(destination_.parent_path());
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

// Closes the file.
void write_and_close(int file, std::span<const std::string_view> pieces) {
  if (file < 0) fail_to_write();
  int error = 0;
  for (std::string_view rest : pieces) {
    while (!rest.empty() && error == 0) {
      const ssize_t count = write(file, rest.data(), rest.size());
      if (count >= 0) rest.remove_prefix(count);
      if (count < 0 && errno != EINTR && errno != EAGAIN) error = errno;
      if (pollfd ready{file, POLLOUT}; count < 0 && error == 0) poll(&ready, 1, -1);
    }
  }
  // A network file system may say only now that the disk is full.
  if (close(file) != 0 && error == 0) error = errno;
  if (error != 0) fail_to_write(error);
}

int open_to_add(const fs::path& path) {
  return open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
}

void write_draft_folder(Draft::Kind kind, const fs::path& folder, const FillFolder& fill,
                        const std::vector<fs::path>& stale) try {
  if (kind == Draft::NewFolder) require_new(folder);
  const Draft draft(kind, io::Destination(folder));
  try {
    fill(draft.path());
  } catch (const BadInput& error) {
    // The user knows a file by the place where it was to go.
    const std::string_view message = error.what();
    const std::string hidden = draft.path() / "";
    if (!message.starts_with(hidden)) throw;
    throw BadInput("{}{}", (folder / "").string(), message.substr(hidden.size()));
  }
  draft.commit(stale);
} catch (const std::system_error& error) {
  throw io::not_written(folder, error);
}

}  // namespace

void io::write_pieces(const fs::path& path, std::span<const std::string_view> pieces) try {
  const Destination destination(path);
  // A copy of a descriptor shares its place in the file.
  if (destination.descriptor)
    return write_and_close(fcntl(*destination.descriptor, F_DUPFD_CLOEXEC, 0), pieces);
  if (destination.is_stream) return write_and_close(open_to_add(destination.path), pieces);
  const Draft draft(Draft::File, destination);
  write_and_close(open_to_add(draft.path()), pieces);
  draft.commit();
} catch (const std::system_error& error) {
  throw not_written(path, error);
}

void write_file(const fs::path& path, std::string_view contents) {
  if (const std::optional<FileKind> kind = io::kind_of_report(contents)) {
    check_output_file(path, *kind);
    // It may lie in a folder for findings, of which there were none.
    std::error_code shown_by_the_write;
    fs::create_directories(path.parent_path(), shown_by_the_write);
  }
  io::write_pieces(path, {&contents, 1});
}

void write_folder(const fs::path& folder, const FillFolder& fill,
                  const std::vector<fs::path>& stale) {
  write_draft_folder(Draft::Folder, folder, fill, stale);
}

void write_new_folder(const fs::path& folder, const FillFolder& fill) {
  write_draft_folder(Draft::NewFolder, folder, fill, {});
}

void abandon_writing() {
  open_drafts().mutex.lock();
  std::error_code ignored;
  for (const fs::path& path : open_drafts().paths) fs::remove_all(path, ignored);
}

}  // namespace exactq
