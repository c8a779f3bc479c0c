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

std::map<std::string, Tensor> load_if_valid(const fs::path& file) {
  try {
    return load_tensors(file);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void test_one_input(std::span<const uint8_t> bytes) {
  static const ScratchFolder folder;
  // NumPy's two formats are known by their contents, under any name.
  for (const char* name : {"tensor.pb", "tensor.textproto"}) {
    const fs::path file = folder.path / name;
    fs::remove(file);
    std::ofstream(file, std::ios::binary)
        .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    for (const auto& [key, tensor] : load_if_valid(file)) {
      save_tensor(tensor, "copy", folder.path / "copy.pb");
      if (load_tensor(folder.path / "copy.pb") != tensor)
        fail("the tensor changes when it is written and read");
    }
  }
}

}  // namespace exactq::fuzz
