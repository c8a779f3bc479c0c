#include "driver/cases.hpp"

#include <algorithm>
#include <optional>

#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDataSetPrefix = "test_data_set_";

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

std::optional<fs::path> tensor_file(const fs::path& folder, std::string_view stem, size_t number) {
  return existing_file(folder / fmt::format("{}_{}", stem, number), {".pb", ".npy", ".textproto"});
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

std::vector<Tensor> load_numbered(const fs::path& folder, std::string_view stem, size_t count) {
  if (const auto extra = tensor_file(folder, stem, count)) {
    throw BadInput("{}: the model has only {} {}s", extra->string(), count, stem);
  }
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < count; ++i) tensors.push_back(load_tensor(numbered_file(folder, stem, i)));
  return tensors;
}

}  // namespace

fs::path data_set_folder(const fs::path& folder, size_t number) {
  return folder / fmt::format("{}{}", kDataSetPrefix, number);
}

fs::path numbered_file(const fs::path& folder, std::string_view stem, size_t number) {
  if (auto path = tensor_file(folder, stem, number)) return *path;
  throw BadInput("{} has no {}_{}.pb", folder.string(), stem, number);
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
  for (const fs::path& set : data_set_folders(folder)) {
    loaded.data_sets.push_back({load_numbered(set, "input", loaded.model.inputs.size())});
    if (outputs == Outputs::Required)
      loaded.data_sets.back().outputs = load_numbered(set, "output", loaded.model.outputs.size());
  }
  return loaded;
}

void save_case(const Case& saved, const fs::path& folder, CaseFormat format) {
  const bool as_text = format == CaseFormat::Text;
  for (size_t n = 0; n < saved.data_sets.size(); ++n) {
    const fs::path set = data_set_folder(folder, n);
    fs::create_directories(set);
    const auto save = [&](std::string_view stem, const std::vector<Tensor>& tensors,
                          const std::vector<Port>& ports) {
      for (size_t i = 0; i < tensors.size(); ++i) {
        save_tensor(tensors[i], ports[i].name,
                    set / fmt::format("{}_{}.{}", stem, i, as_text ? "textproto" : "pb"));
      }
    };
    save("input", saved.data_sets[n].inputs, saved.model.inputs);
    save("output", saved.data_sets[n].outputs, saved.model.outputs);
  }
  // Last, so that a folder that was cut short is no case.
  save_model(saved.model, folder / (as_text ? "model.textproto" : "model.onnx"));
}

}  // namespace exactq
