#include <unistd.h>

#include <fstream>

#include "fuzz/targets/target.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"

// A mutated tensor file is refused with an Error, or else it survives being written and read.
namespace exactq::fuzz {
namespace {

namespace fs = std::filesystem;

struct ScratchFolder {
  const fs::path path =
      fs::temp_directory_path() / fmt::format("exactq-tensor-reader-{}", getpid());

  ScratchFolder() { fs::create_directories(path); }
  ~ScratchFolder() { fs::remove_all(path); }
};

std::optional<Tensor> load_if_valid(const fs::path& file) {
  try {
    return load_tensor(file);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void test_one_input(std::span<const uint8_t> bytes) {
  static const ScratchFolder folder;
  for (const char* name : {"tensor.npy", "tensor.pb", "tensor.textproto"}) {
    const fs::path file = folder.path / name;
    fs::remove(file);
    std::ofstream(file, std::ios::binary)
        .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    const std::optional<Tensor> tensor = load_if_valid(file);
    if (!tensor) continue;
    save_tensor(*tensor, "copy", folder.path / "copy.pb");
    if (load_tensor(folder.path / "copy.pb") != *tensor)
      fail("the tensor changes when it is written and read");
  }
}

}  // namespace exactq::fuzz
