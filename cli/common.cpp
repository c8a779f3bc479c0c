#include "cli/common.hpp"

#include <set>

#include "graph/error.hpp"

namespace exactq::cli {

void ModelArguments::declare_given(Options& options) {
  options.text("MODEL", path, "", "An ONNX model");
  options.list("--input", files, "NAME=FILE", "An input, as .npy or .pb; or several, as one .npz");
  options.text("--input-dir", directory, "DIR", "A folder that holds input_N.pb");
  options.list("--shape", shapes, "NAME=1,3,224,224",
               "An input's shape, if its sizes are symbolic");
}

void ModelArguments::declare(Options& options) {
  declare_given(options);
  options.number("--seed", seed, "The seed of the random inputs that stand in for those not given");
}

ModelArguments::Loaded ModelArguments::load() const {
  Loaded loaded{load_model(path), inputs()};
  feed_initializers(loaded.model, loaded.inputs);
  return loaded;
}

void EngineArguments::declare_isa(Options& options, bool allows_all) {
  std::vector<std::string> names{"scalar", "avx2", "avx512vnni", "neon"};
  if (allows_all) names.emplace_back("all");
  options.choice("--isa", isa, names, "The kernels' instruction set");
}

void EngineArguments::declare_engine(Options& options) {
  options.choice("--engine", engine, {"kernels", "oracle"}, "What computes the result");
}

std::vector<Isa> EngineArguments::isas() const {
  return isa == "all" ? available_isas() : std::vector{isa_named(isa).value()};
}

std::vector<SessionOptions> EngineArguments::sessions() const {
  if (engine == "oracle") return {{.engine = EngineKind::Oracle}};
  std::vector<SessionOptions> all;
  for (const Isa each : isas()) all.push_back({.isa = each});
  return all;
}

void ReportArguments::declare(Options& options) {
  options.number("--threads", threads, "The most threads to use; by default one for each core");
  declare_files(options);
}

void ReportArguments::declare_files(Options& options) {
  options.text("--json", json, "FILE", "Write the result as JSON; - is standard output");
}

void ReportArguments::declare_pages(Options& options) {
  declare(options);
  options.text("--html", html, "FILE", "Write the result as one self-contained page");
  options.text("--junit", junit, "FILE", "Write the result as JUnit XML");
}

void ReportArguments::check_files(const std::vector<std::string>& models,
                                  const std::string& output) const {
  std::set<std::filesystem::path> taken;
  for (const std::string& file : {output, json == "-" ? "" : json, html, junit}) {
    std::error_code ignored;
    if (file.empty() || std::filesystem::is_other(file, ignored)) continue;
    if (!taken.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(file))).second)
      throw BadInput("{}: is named for two outputs, which need a file each", file);
    for (const std::string& model : models) {
      if (!model.empty()) refuse_overwriting(model, file);
    }
  }
}

void ReportArguments::write_pages(const reports::Page& page) const {
  if (!html.empty()) write_file(html, reports::to_html(page));
  if (!junit.empty()) write_file(junit, reports::to_junit(page));
}

void ReportArguments::show(const std::string& text, const std::string& json_text) const {
  print(json == "-" ? json_text : text);
  if (!json.empty() && json != "-") write_file(json, json_text);
}

ExitCode exit_code_of(Verdict verdict) {
  return verdict == Verdict::Refuted     ? kRefuted
         : verdict == Verdict::Undecided ? kUndecided
                                         : kHolds;
}

}  // namespace exactq::cli
