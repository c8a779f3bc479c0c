#include "graph/io/formats.hpp"

#include <algorithm>
#include <array>

#include "graph/error.hpp"

namespace exactq::io {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view what;
};

constexpr Signature kSignatures[] = {
    {4, "TFL3", "a TFLite model; convert it to ONNX first"},
    {4, "ORTM", "in ONNX Runtime's .ort format; give the .onnx file that it was made from"},
    {4, "\0\0\0\0{\""sv, "a safetensors file, with weights but no graph; export the model to ONNX"},
    {0, "GGUF", "a GGUF model, not an ONNX file"},
    {0, "\x89HDF", "an HDF5 file, as Keras writes; export it to ONNX first"},
    {0, "\x80\x02", "a pickle, as PyTorch writes; export it to ONNX first"},
    {0, "\x80\x03", "a pickle, as PyTorch writes; export it to ONNX first"},
    {0, "\x80\x04", "a pickle, as PyTorch writes; export it to ONNX first"},
    {0, "\x80\x05", "a pickle, as PyTorch writes; export it to ONNX first"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {0, "\x89PNG", "a PNG image; save its pixels as a .npy file"},
    {0, "\xff\xd8\xff", "a JPEG image; save its pixels as a .npy file"},
    {0, kNpyMagic, "a NumPy array, not a model"},
};

bool is_markup(std::string_view start) {
  start.remove_prefix(std::min(start.size(), start.find_first_not_of(" \t\r\n")));
  return std::ranges::any_of(std::array{"<!DOC", "<!doc", "<html", "<HTML", "<?xml"},
                             [&](const char* tag) { return start.starts_with(tag); });
}

}  // namespace

bool is_zip(std::string_view start) {
  return start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06");
}

void refuse_lfs_pointer(std::string_view start) {
  if (start.starts_with("version https://git-lfs"))
    throw BadInput("is a Git LFS pointer; fetch the real file with `git lfs pull`");
}

void refuse_other_formats(std::string_view start) {
  if (start.empty()) throw BadInput("is empty");
  refuse_lfs_pointer(start);
  if (is_zip(start))
    throw BadInput("is a PyTorch file or another zip archive; export it to ONNX, or unpack it");
  if (is_markup(start))
    throw BadInput("is an HTML or XML page; a download may have saved it in place of the file");
  for (const auto& [offset, bytes, what] : kSignatures) {
    if (start.size() > offset && start.substr(offset).starts_with(bytes))
      throw BadInput("is {}", what);
  }
}

}  // namespace exactq::io
