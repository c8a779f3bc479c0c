#include "cli/arguments/report.hpp"

#include "cli/process.hpp"
#include "graph/files.hpp"

namespace exactq::cli {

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

void ReportArguments::check_paths(CommandPaths paths) const {
  paths.json = json == "-" ? "" : json;
  paths.html = html;
  paths.junit = junit;
  paths.check();
}

void ReportArguments::check_files(const std::vector<std::string>& models,
                                  const std::string& output) const {
  check_paths({.models = {models.begin(), models.end()}, .model_output = output});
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
