#include "driver/dump/folder.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include "driver/file_names.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq::dump {
namespace {

namespace fs = std::filesystem;

// Files by their path below the folder, without the extension.
using Files = std::multimap<std::string, File>;
using Spelling = std::string (*)(const std::string&);

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// exactq's own dumps add ~2, ~3 where stems collide.
std::string without_repeat(const std::string& stem) {
  const size_t mark = stem.rfind('~');
  const bool has_repeat =
      mark != std::string::npos && std::ranges::all_of(stem.substr(mark + 1), is_digit);
  return has_repeat ? stem.substr(0, mark) : stem;
}

// The runs of letters and digits, which every way of making a name safe leaves alone.
std::string words_of(const std::string& name) {
  std::string words;
  for (const char letter : file_stem_for(without_repeat(name))) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= 0x80 || std::isalnum(byte) != 0) {
      words += static_cast<char>(std::tolower(byte));
    } else if (!words.empty() && words.back() != ' ') {
      words += ' ';
    }
  }
  return words.substr(0, words.find_last_not_of(' ') + 1);
}

std::string letters_of(const std::string& name) {
  std::string letters = words_of(name);
  std::erase(letters, ' ');
  return letters;
}

std::string safe_stem(const std::string& name) { return file_stem_for(without_repeat(name)); }

Files tensor_files(const fs::path& folder, const std::set<std::string>& names) {
  Files files;
  if (folder.extension() == ".npz" && !fs::is_directory(folder)) {
    for (const auto& [name, array] :
         load_tensors(folder, [&](const std::string& array) { return names.contains(array); }))
      files.emplace(name, File{folder / name, array});
    return files;
  }
  if (!fs::is_directory(folder)) throw BadInput("{} is not a folder", folder.string());
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    fs::path relative = entry.path().lexically_relative(folder);
    const bool is_tensor = relative.extension() == ".npy" || relative.extension() == ".pb";
    // macOS writes ._NAME beside each file on a foreign disk.
    if (is_tensor && entry.is_regular_file() && !relative.filename().string().starts_with("._"))
      files.emplace(relative.replace_extension().generic_string(), File{entry.path()});
  }
  return files;
}

std::set<std::string> tensor_names(const Model& model) {
  std::set<std::string> names;
  for (const Port& port : model.inputs) names.insert(port.name);
  for (const auto& [name, value] : model.initializers) names.insert(name);
  for (const ModelNode& node : model.nodes) names.insert(node.outputs.begin(), node.outputs.end());
  names.erase("");
  return names;
}

// Gives files to the tensors that no stricter spelling has found, where their names are alike.
void match_by(Spelling spell, const std::set<std::string>& names, Files& files, Folder& folder) {
  std::map<std::string, std::vector<std::string>> owners;
  for (const std::string& name : names) {
    if (!folder.matches.contains(name)) owners[spell(name)].push_back(name);
  }
  std::erase_if(files, [&](const auto& file) {
    const auto found = owners.find(spell(file.first));
    if (found == owners.end()) return false;
    for (const std::string& name : found->second) {
      folder.matches[name].files.push_back(file.second);
      folder.matches[name].is_shared = found->second.size() > 1;
    }
    return true;
  });
}

// The files such as output_0.
struct Numbered {
  std::vector<std::pair<std::string, File>> files;  // Each with the port that it stands for.
  std::set<std::string> ambiguous;  // Tensors whose files may be those of other ports.
};

// Takes them out of `files`. Exporters call ports output_1 or input:0, so a file with a tensor's
// name counts only in a whole series, of which some file is left over by the names.
void take_numbered(std::string_view stem, const std::vector<Port>& ports,
                   const std::set<std::string>& names, Files& files, Numbered& numbered) {
  std::vector<std::string> series;
  for (size_t i = 0; i < ports.size(); ++i) series.push_back(fmt::format("{}_{}", stem, i));
  std::map<std::string, std::string> namesakes;
  for (const std::string& name : names) namesakes.emplace(letters_of(name), name);
  std::set<std::string> repeated;
  for (const std::string& file : files | std::views::keys) {
    if (without_repeat(file) != file) repeated.insert(letters_of(file));
  }
  const auto is_name = [&](const std::string& each) {
    return namesakes.contains(letters_of(each)) && !repeated.contains(letters_of(each));
  };
  const bool is_whole =
      std::ranges::all_of(series, [&](const std::string& each) { return files.contains(each); });
  const bool is_by_number = is_whole && !std::ranges::all_of(series, is_name);
  for (size_t i = 0; i < ports.size(); ++i) {
    if (is_by_number || !is_name(series[i])) {
      while (auto file = files.extract(series[i]))
        numbered.files.emplace_back(ports[i].name, file.mapped());
    } else if (is_whole && letters_of(series[i]) != letters_of(ports[i].name)) {
      numbered.ambiguous.insert(namesakes[letters_of(series[i])]);
    }
  }
}

}  // namespace

Tensor File::load() const { return array ? array : load_tensor(path); }

Folder scan_folder(const fs::path& path, const Model& model) {
  const std::set<std::string> names = tensor_names(model);
  Files files = tensor_files(path, names);
  if (files.empty()) throw BadInput("{} holds no .npy or .pb file", path.string());
  Folder folder;
  Numbered numbered;
  take_numbered("input", model.inputs, names, files, numbered);
  take_numbered("output", model.outputs, names, files, numbered);
  for (const Spelling spell : {safe_stem, words_of, letters_of})
    match_by(spell, names, files, folder);
  for (auto& [name, match] : folder.matches) match.is_shared |= numbered.ambiguous.contains(name);
  for (const auto& [name, file] : numbered.files) {
    Match& match = folder.matches[name];
    if (match.is_shared) match = {};
    match.files.push_back(file);
  }
  if (folder.matches.empty()) {
    throw BadInput("no file in {}, such as {}, is named after a tensor of {}, such as {}",
                   path.string(),
                   files.empty() ? "" : files.begin()->second.path.filename().string(),
                   model.source, model.outputs.empty() ? "" : model.outputs[0].name);
  }
  for (const auto& [stem, file] : files)
    folder.unknown.push_back(file.path.lexically_relative(path));
  return folder;
}

}  // namespace exactq::dump
