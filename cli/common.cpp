#include "cli/common.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <mutex>

namespace exactq::cli {
namespace {

using Clock = std::chrono::steady_clock;

struct ProgressLine {
  std::mutex mutex;
  Clock::time_point next = Clock::now() + std::chrono::milliseconds(300);
  bool is_shown = false;
};
ProgressLine progress_line;

}  // namespace

void ModelArguments::declare(Options& options) {
  options.text("MODEL", path, "", "An ONNX model");
  options.list("--input", files, "NAME=FILE",
               "An input, as .npy or .pb; those not given are seeded and random");
  options.text("--input-dir", directory, "DIR", "A folder that holds input_N.pb");
  options.list("--shape", shapes, "NAME=1,3,224,224",
               "An input's shape; symbolic sizes are otherwise 1");
  options.number("--seed", seed, "The seed of the random inputs");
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

void show_progress(std::string_view activity, size_t done, size_t total) {
  show_status(fmt::format("{}: {} of {}", activity, done, total));
}

void show_status(std::string_view status) {
  const std::lock_guard lock(progress_line.mutex);
  if (Clock::now() < progress_line.next || isatty(STDERR_FILENO) == 0) return;
  progress_line.next = Clock::now() + std::chrono::milliseconds(100);
  progress_line.is_shown = true;
  fmt::print(stderr, "\r\x1b[K{}", status);
}

void clear_progress() {
  if (std::exchange(progress_line.is_shown, false)) fmt::print(stderr, "\r\x1b[K");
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

void ReportArguments::write_pages(const reports::Page& page) const {
  if (!html.empty()) write_file(html, reports::to_html(page));
  if (!junit.empty()) write_file(junit, reports::to_junit(page));
}

void ReportArguments::show(const std::string& text, const std::string& json_text) const {
  clear_progress();
  fmt::print("{}", json == "-" ? json_text : text);
  if (!json.empty() && json != "-") write_file(json, json_text);
}

ExitCode exit_code_of(Verdict verdict) {
  return verdict == Verdict::Refuted     ? kRefuted
         : verdict == Verdict::Undecided ? kUndecided
                                         : kHolds;
}

}  // namespace exactq::cli
