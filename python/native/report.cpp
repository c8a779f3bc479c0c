#include "python/native/report.hpp"

#include "graph/files.hpp"

namespace exactq::python {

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
  module.def("check_output_files", check_output_files, "outputs"_a, "models"_a);
}

}  // namespace exactq::python
