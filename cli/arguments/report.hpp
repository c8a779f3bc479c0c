#pragma once

#include <string>
#include <vector>

#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "driver/command_paths.hpp"
#include "driver/threads.hpp"
#include "reports/json.hpp"
#include "reports/pages/page.hpp"
#include "reports/text.hpp"

namespace exactq::cli {

// How a command's work is run, and its result shown.
struct ReportArguments {
  int64_t threads = 0;
  std::string json;
  std::string html;
  std::string junit;

  void declare(Options& options);
  void declare_files(Options& options);  // Without --threads.
  void declare_pages(Options& options);  // With --html and --junit.

  // CommandPaths::check, with the reports added.
  void check_paths(CommandPaths paths = {}) const;
  void check_files(const std::vector<std::string>& models, const std::string& output = "") const;

  template <class Work>
  auto run(Work work) const {
    decltype(work()) result;
    with_threads(static_cast<int>(std::min<int64_t>(threads, kMostThreads)),
                 [&] { result = work(); });
    show(reports::to_text(result), json.empty() ? "" : reports::to_json(result));
    if constexpr (requires { reports::page_of(result); }) {
      if (!html.empty() || !junit.empty()) write_pages(reports::page_of(result));
    }
    return result;
  }

 private:
  static constexpr int64_t kMostThreads = 1024;
  void show(const std::string& text, const std::string& json_text) const;
  void write_pages(const reports::Page& page) const;
};

ExitCode exit_code_of(Verdict verdict);

}  // namespace exactq::cli
