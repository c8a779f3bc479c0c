#include "python/native/report.hpp"

#include "driver/command_paths.hpp"
#include "graph/files.hpp"

namespace exactq::python {
namespace {

namespace fs = std::filesystem;

void check_paths(const std::vector<fs::path>& models, const std::optional<InputOptions>& inputs,
                 const std::vector<fs::path>& others, const fs::path& output,
                 const fs::path& folder, const std::string& witnesses, const fs::path& json,
                 const fs::path& html, const fs::path& junit) {
  std::optional<WitnessLayout> layout;
  if (!witnesses.empty())
    layout = witnesses == "nested" ? WitnessLayout::Nested : WitnessLayout::Numbered;
  CommandPaths{models, paths_in(inputs.value_or(InputOptions()), {}, others),
               output, folder,
               layout, json,
               html,   junit}
      .check();
}

}  // namespace

void bind_report(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Report> report(module, "Report");
  for (const auto& [name, member] : {std::pair{"text", &Report::text},
                                     {"json", &Report::json},
                                     {"html", &Report::html},
                                     {"junit", &Report::junit}}) {
    report.def_prop_ro(name, [form = member](const Report& self) { return text_of(self.*form); });
  }
  module.def(
      "write_file",
      [](const std::filesystem::path& path, const std::string& text) { write_file(path, text); },
      "path"_a, "text"_a);
  module.def("check_paths", check_paths, "models"_a, "inputs"_a.none(), "others"_a, "output"_a,
             "folder"_a, "witnesses"_a, "json"_a, "html"_a, "junit"_a);
}

}  // namespace exactq::python
