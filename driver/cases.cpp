#include "driver/cases.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "driver/case_folders.hpp"
#include "driver/given_inputs.hpp"
#include "driver/older_meaning.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDataSetPrefix = "test_data_set_";
constexpr const char* kVersionKey = "exactq.meaning";

std::optional<fs::path> existing_file(const fs::path& stem,
                                      std::initializer_list<const char*> extensions) {
  for (const char* extension : extensions) {
    if (fs::path path = fs::path(stem).concat(extension); fs::exists(path)) return path;
  }
  return std::nullopt;
}

std::optional<fs::path> model_file(const fs::path& folder) {
  return existing_file(folder / "model", {".onnx", ".textproto"});
}

std::vector<fs::path> data_set_folders(const fs::path& folder) {
  std::vector<fs::path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() && entry.path().filename().string().starts_with(kDataSetPrefix)) {
      folders.push_back(entry.path());
    }
  }
  std::ranges::sort(folders);
  return folders;
}

bool is_case(const fs::path& folder) {
  return model_file(folder) && !data_set_folders(folder).empty();
}

std::vector<Tensor> load_outputs(const fs::path& folder, size_t count) {
  if (const auto extra = find_numbered_file(folder, "output", count))
    throw BadInput("{}: the model has only {} outputs", extra->string(), count);
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < count; ++i)
    tensors.push_back(load_tensor(numbered_file(folder, "output", i)));
  return tensors;
}

// The first data set may give initializers their values, since a case has one model.
std::vector<Tensor> load_inputs(const fs::path& folder, Model& model, bool is_first) {
  GivenValues given = load_input_folder(model, folder);
  require_all_inputs(model, given, folder);
  for (const auto& [name, value] : given) {
    const auto initializer = model.initializers.find(name);
    if (initializer == model.initializers.end()) continue;
    if (!is_first && initializer->second != value)
      throw Unsupported("{}: the data sets give {} different values", folder.string(), name);
    initializer->second = value;
  }
  std::vector<Tensor> inputs;
  for (const Port& port : model.inputs) inputs.push_back(given[port.name]);
  return inputs;
}

void save_numbered(const fs::path& folder, std::string_view stem, std::string_view extension,
                   const std::vector<Tensor>& tensors, const std::vector<Port>& ports) {
  for (size_t i = 0; i < tensors.size(); ++i)
    save_tensor(tensors[i], ports[i].name, folder / fmt::format("{}_{}{}", stem, i, extension));
}

}  // namespace

fs::path data_set_folder(const fs::path& folder, size_t number) {
  return folder / fmt::format("{}{}", kDataSetPrefix, number);
}

std::optional<fs::path> find_numbered_file(const fs::path& folder, std::string_view stem,
                                           size_t number) {
  return existing_file(folder / fmt::format("{}_{}", stem, number), {".pb", ".npy", ".textproto"});
}

fs::path numbered_file(const fs::path& folder, std::string_view stem, size_t number) {
  if (auto path = find_numbered_file(folder, stem, number)) return *path;
  throw BadInput("{} has no {}_{}.pb", folder.string(), stem, number);
}

int meaning_version_of(const Model& model) {
  const auto entry = model.metadata.find(kVersionKey);
  if (entry == model.metadata.end()) return 1;
  const std::string& text = entry->second;
  int version = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, version).ptr != end || version < 1)
    throw BadInput("{}: {} is '{}', which is no version", model.source, kVersionKey, text);
  if (version > kMeaningVersion) {
    throw Unsupported(
        "it was recorded under version {} of the meaning, and this exactq has version {}; replay "
        "it with a newer exactq",
        version, kMeaningVersion);
  }
  return version;
}

std::vector<fs::path> find_cases(const fs::path& folder) {
  if (!fs::is_directory(folder)) throw BadInput("{} is not a folder", folder.string());
  std::vector<fs::path> cases;
  if (is_case(folder)) cases.push_back(folder);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_directory() && is_case(entry.path())) cases.push_back(entry.path());
  }
  std::ranges::sort(cases);
  return cases;
}

Case load_case(const fs::path& folder, Outputs outputs) {
  if (!fs::is_directory(folder) || !is_case(folder)) {
    throw BadInput("{} is no case: it needs model.onnx and {}0", folder.string(), kDataSetPrefix);
  }
  Case loaded{load_model(*model_file(folder))};
  if (!loaded.model.metadata.contains(kVersionKey)) mend_first_version(loaded.model);
  for (const fs::path& set : data_set_folders(folder)) {
    loaded.data_sets.push_back({load_inputs(set, loaded.model, loaded.data_sets.empty())});
    if (outputs == Outputs::Required)
      loaded.data_sets.back().outputs = load_outputs(set, loaded.model.outputs.size());
  }
  return loaded;
}

void save_case(const Case& saved, const fs::path& folder, CaseFormat format) {
  const bool as_text = format == CaseFormat::Text;
  const std::string_view extension = as_text ? ".textproto" : ".pb";
  Model marked = saved.model;
  marked.metadata[kVersionKey] = std::to_string(kMeaningVersion);
  write_case_folder(folder, [&](const fs::path& draft) {
    for (size_t n = 0; n < saved.data_sets.size(); ++n) {
      write_folder(data_set_folder(draft, n), [&](const fs::path& set) {
        save_numbered(set, "input", extension, saved.data_sets[n].inputs, saved.model.inputs);
        save_numbered(set, "output", extension, saved.data_sets[n].outputs, saved.model.outputs);
      });
    }
    save_model(marked, draft / (as_text ? "model.textproto" : "model.onnx"));
  });
}

void copy_case(const fs::path& folder, const fs::path& copy) {
  const auto copy_files = [](const fs::path& from, const fs::path& to) {
    fs::create_directories(to);
    fs::copy(from, to);
  };
  copy_files(folder, copy);
  for (const fs::path& set : data_set_folders(folder)) copy_files(set, copy / set.filename());
}

}  // namespace exactq
