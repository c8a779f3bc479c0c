#include "driver/case_folders.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "driver/cases.hpp"
#include "driver/runtime/command.hpp"
#include "graph/error.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// The names in a folder that match one of these patterns of the shell's extended kind.
Paths names_like(const fs::path& folder, const char* patterns) {
  Paths names;
  std::error_code absent;
  const std::string pattern = fmt::format("@({})", patterns);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (fnmatch(pattern.c_str(), entry.path().filename().c_str(), FNM_EXTMATCH) == 0)
      names.push_back(entry.path().filename());
  }
  return names;
}

Paths nested_names(const fs::path& folder) {
  return names_like(folder, "lowered|finding_+([0-9])");
}

// By their paths below the folder.
Paths files_of_case(const fs::path& folder) {
  Paths files = names_like(folder, "model.onnx|model.onnx.data|model.textproto");
  for (const fs::path& set : names_like(folder, "test_data_set_+([0-9])")) {
    if (fs::is_symlink(folder / set)) continue;
    for (const fs::path& name :
         names_like(folder / set, "@(in|out)put_+([0-9]).@(pb|npy|textproto|hex)"))
      files.push_back(set / name);
  }
  std::erase_if(files, [&](const fs::path& file) { return fs::is_directory(folder / file); });
  return files;
}

bool holds_a_case(const fs::path& folder) {
  return (fs::exists(folder / "model.onnx") || fs::exists(folder / "model.textproto")) &&
         fs::is_directory(data_set_folder(folder, 0));
}

// Golden vectors have their layers beside the case, and are of another kind.
bool holds_a_finding(const fs::path& folder) {
  return holds_a_case(folder) && is_model_from_exactq(folder / "model.onnx") &&
         !fs::exists(folder / "model.textproto") && !fs::exists(folder / "layers");
}

// Where the folder's name says nothing, the model might be the user's own output of `rewrite`.
// Only save_case() gives one a version. Release 0.1.0 gave none, but its witnesses are whole cases.
// A second data set is the user's, or a golden layer's.
bool holds_a_witness(const fs::path& folder) try {
  return holds_a_finding(folder) && !fs::exists(data_set_folder(folder, 1)) &&
         (meaning_version_of(load_model(folder / "model.onnx")) > 1 ||
          !load_case(folder).data_sets.empty());
} catch (const Error&) {
  return false;
}

Paths with_nested_cases(const fs::path& folder) {
  Paths files = files_of_case(folder);
  if (files.empty()) return files;
  for (const fs::path& name : nested_names(folder)) {
    if (fs::is_symlink(folder / name) || !holds_a_witness(folder / name)) continue;
    for (const fs::path& file : with_nested_cases(folder / name)) files.push_back(name / file);
  }
  return files;
}

// A file of the case that is one of `inputs`, or lies in a folder of them. Empty if there is none.
fs::path input_in(const fs::path& folder, const Paths& inputs) {
  for (const fs::path& name : files_of_case(folder)) {
    for (const fs::path& input : inputs) {
      std::error_code absent;
      if (fs::equivalent(folder / name, input, absent) ||
          (name.has_parent_path() && fs::equivalent(folder / name.parent_path(), input, absent)))
        return folder / name;
    }
  }
  return {};
}

void refuse_replacing_inputs(const fs::path& folder, const Paths& inputs) {
  if (const fs::path file = input_in(folder, inputs); !file.empty()) {
    throw BadInput("{}: is being read, and is never overwritten; name another folder for witnesses",
                   file.string());
  }
}

}  // namespace

void write_case_folder(const fs::path& folder, const FillFolder& fill) {
  const Paths stale = with_nested_cases(folder);
  if (!stale.empty() && !holds_a_case(folder))
    throw BadInput("{}: is of no case, so it is never overwritten", (folder / stale[0]).string());
  write_folder(folder, fill, stale);
}

fs::path place_for_case(const fs::path& wanted, const Paths& inputs,
                        const std::function<bool(const fs::path&)>& may_replace) {
  const auto is_free = [&](const fs::path& place) {
    std::error_code absent;
    const fs::file_status status = fs::symlink_status(place, absent);
    return !fs::exists(status) ||
           (fs::is_directory(status) && holds_a_witness(place) && input_in(place, inputs).empty() &&
            (!may_replace || may_replace(place)));
  };
  fs::path place = wanted;
  for (int repeat = 2; !is_free(place); ++repeat)
    place = fmt::format("{}~{}", wanted.string(), repeat);
  return place;
}

void remove_case(const fs::path& folder) {
  std::error_code not_empty;
  for (const fs::path& file : files_of_case(folder)) fs::remove(folder / file);
  fs::remove(folder / runtime::kReproducer);
  fs::remove(data_set_folder(folder, 0), not_empty);
  fs::remove(folder, not_empty);
}

void check_witness_folder(const fs::path& folder, WitnessLayout layout, const Paths& inputs) {
  check_output_folder(folder);
  if (layout == WitnessLayout::Numbered) {
    for (const fs::path& name : names_like(folder, "+([0-9])-*")) {
      if (holds_a_finding(folder / name)) refuse_replacing_inputs(folder / name, inputs);
    }
    return;
  }
  refuse_replacing_inputs(folder, inputs);
  if (const Paths files = files_of_case(folder); !files.empty() && !holds_a_witness(folder)) {
    throw BadInput("{}: is of no witness, so it is never overwritten; name another folder",
                   (folder / files[0]).string());
  }
  for (const fs::path& name : nested_names(folder)) {
    if (fs::is_symlink(folder / name)) {
      throw BadInput("{}: is a link where a witness may go; name another folder",
                     (folder / name).string());
    }
    check_witness_folder(folder / name, layout, inputs);
  }
}

}  // namespace exactq
