#include "graph/io/npz.hpp"

#include <minizip/unzip.h>

#include <memory>

#include "graph/context.hpp"
#include "graph/io/npy.hpp"
#include "graph/memory.hpp"

namespace exactq::io {
namespace {

constexpr std::string_view kNpySuffix = ".npy";
// Deflate packs at most this many bytes into one, so a larger claim is false.
constexpr uint64_t kBestDeflation = 1032;

struct CloseArchive {
  void operator()(unzFile archive) const { unzClose(archive); }
};

void require_whole(bool is_whole) {
  if (!is_whole) throw BadInput("is an empty, truncated or corrupt zip archive");
}

struct Member {
  std::string name;
  int64_t size;
};

Member current_member(unzFile archive, int64_t file_size) {
  unz_file_info64 info{};
  std::string name;
  const auto ask = [&] {
    require_whole(unzGetCurrentFileInfo64(archive, &info, name.data(), name.size(), nullptr, 0,
                                          nullptr, 0) == UNZ_OK);
  };
  ask();
  name.resize(info.size_filename);
  ask();
  require_whole(info.uncompressed_size / kBestDeflation <= static_cast<uint64_t>(file_size));
  return {std::move(name), static_cast<int64_t>(info.uncompressed_size)};
}

// Calls `visit` with the archive at each of its .npy files.
template <class Visit>
void for_each_array(unzFile archive, int64_t file_size, Visit visit) {
  for (int status = unzGoToFirstFile(archive); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive)) {
    require_whole(status == UNZ_OK);
    Member member = current_member(archive, file_size);
    // macOS adds a hidden twin of each file to its archives.
    if (!member.name.ends_with(kNpySuffix) || member.name.starts_with("__MACOSX/")) continue;
    member.name.resize(member.name.size() - kNpySuffix.size());
    visit(member);
  }
}

Tensor read_current(unzFile archive, int64_t size) {
  if (unzOpenCurrentFile(archive) != UNZ_OK)
    throw BadInput("is corrupt, or compressed in a way that NumPy does not use");
  Tensor tensor = read_npy(size, [&](std::span<std::byte> rest) {
    while (!rest.empty()) {
      const int count = unzReadCurrentFile(archive, rest.data(), std::min(rest.size(), 1UL << 30));
      require_whole(count > 0);
      rest = rest.subspan(count);
    }
  });
  if (unzCloseCurrentFile(archive) != UNZ_OK) throw BadInput("is corrupt: its checksum is wrong");
  return tensor;
}

}  // namespace

std::map<std::string, Tensor> read_npz(const std::filesystem::path& path, int64_t size,
                                       const std::function<bool(const std::string&)>& is_needed) {
  const std::unique_ptr<void, CloseArchive> archive(unzOpen64(path.c_str()));
  require_whole(archive != nullptr);

  int64_t total = 0;
  int64_t remaining = 0;
  for_each_array(archive.get(), size, [&](const Member& member) {
    check_memory_for(total += member.size);
    ++remaining;
  });
  std::map<std::string, Tensor> arrays;
  for_each_array(archive.get(), size, [&](const Member& member) {
    with_context(fmt::format("array '{}'", member.name), [&] {
      --remaining;
      try {
        if (!arrays.emplace(member.name, read_current(archive.get(), member.size)).second)
          throw BadInput("is there twice");
      } catch (const ForeignType&) {
        if (!is_needed || is_needed(member.name) || (remaining == 0 && arrays.empty())) throw;
      }
    });
  });
  if (arrays.empty()) throw BadInput("is a PyTorch file or another zip archive with no .npy file");
  return arrays;
}

}  // namespace exactq::io
