#include "driver/command_paths.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "graph/error.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

bool is_at_or_above(const fs::path& upper, const fs::path& lower) {
  const auto spelled = [](const fs::path& path) {
    return (fs::weakly_canonical(fs::absolute(path)) / "").string();
  };
  return !upper.empty() && !lower.empty() && spelled(lower).starts_with(spelled(upper));
}

void check_file(const CommandPaths& paths, const fs::path& file, FileKind kind) {
  if (file.empty()) return;
  std::error_code absent;
  for (const fs::path& input : paths.inputs) {
    if (fs::is_regular_file(file, absent) && fs::equivalent(file, input, absent))
      throw BadInput("{}: is being read, and is never overwritten", file.string());
  }
  for (const fs::path& model : paths.models) refuse_overwriting(model, file);
  check_output_file(file, kind);
  if (!fs::exists(file) && is_at_or_above(file, paths.folder))
    throw BadInput("{}: is named for two outputs, a file and a folder", file.string());
  const fs::path parent = fs::absolute(file).parent_path();
  const fs::path extension = file.extension();
  if (kind != FileKind::Model && is_at_or_above(paths.folder, file) &&
      (extension == ".onnx" || extension == ".pb" || extension == ".npy"))
    throw BadInput("{}: may be named for two outputs, as a file of the folder", file.string());
  if (!fs::exists(parent) && (kind == FileKind::Model || !is_at_or_above(parent, paths.folder)))
    throw BadInput("{}: cannot be written: No such file or directory", file.string());
}

int64_t bytes_of_model(const fs::path& model) {
  int64_t bytes = 0;
  for (const fs::path& file : files_of_model(model)) {
    if (fs::is_regular_file(file)) bytes += static_cast<int64_t>(fs::file_size(file));
  }
  return bytes;
}

}  // namespace

void CommandPaths::check() const {
  check_file(*this, model_output, FileKind::Model);
  check_file(*this, json, FileKind::Json);
  check_file(*this, html, FileKind::Html);
  check_file(*this, junit, FileKind::Junit);
  check_output_files({model_output, json, html, junit}, {});
  if (!model_output.empty() && !models.empty() && fs::exists(model_output.string() + ".data"))
    check_output_weights(model_output, bytes_of_model(models[0]));
  if (folder.empty()) return;
  if (witnesses) {
    std::vector<fs::path> read = inputs;
    read.insert(read.end(), models.begin(), models.end());
    check_witness_folder(folder, *witnesses, read);
  } else if (folder != kFindingsFolder || fs::exists(folder)) {
    // Fuzzing that finds nothing may run in a folder that cannot be written to.
    check_output_folder(folder);
  }
}

std::vector<fs::path> paths_in(const InputOptions& inputs, const RuntimeOptions& runtime,
                               std::vector<fs::path> others) {
  std::vector<std::string> words = inputs.files;
  words.insert(words.end(), runtime.settings.begin(), runtime.settings.end());
  std::istringstream command(runtime.name);
  for (std::string word; command >> std::quoted(word);) words.push_back(word);
  for (const std::string& word : words) {
    others.emplace_back(word);
    // In NAME=FILE, either side may hold more of these signs.
    for (size_t i = 0; i < word.size(); ++i) {
      if (word[i] == '=') others.emplace_back(word.substr(i + 1));
    }
  }
  others.emplace_back(runtime.name);
  others.push_back(inputs.directory);
  return others;
}

}  // namespace exactq
