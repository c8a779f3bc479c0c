#include "driver/replay.hpp"
#include "cli/arguments/engine.hpp"
#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"
#include "cli/process.hpp"

namespace exactq::cli {
namespace {

struct ReplayArguments {
  std::vector<std::string> folders;
  EngineArguments engine;
  ReportArguments report;
  Tolerance tolerance;
  bool strict = false;

  void declare(Options& options) {
    options.list("DIR", folders, "", "Folders with cases at or below them");
    options.flag("--strict", strict, "Exit with 3 if a region is not lowered");
    options.number("--max-ulp", tolerance.max_ulp,
                   "Allow this many ULP, for outputs that someone else recorded");
    options.number("--rtol", tolerance.relative, "Allow this relative error in float outputs");
    options.number("--atol", tolerance.absolute, "Allow this absolute error in float outputs");
    engine.declare_engine(options);
    engine.declare_isa(options, true);
    report.declare_pages(options);
  }

  ExitCode run() const {
    const ReplayOptions options{engine.sessions(), tolerance, strict, show_progress};
    const Replay result =
        report.run([&] { return replay({folders.begin(), folders.end()}, options); });
    for (const CaseResult& each : result.cases) {
      if (each.outcome == CaseResult::Invalid || each.outcome == CaseResult::Undecided) {
        print_error(each.path + ": " + each.detail);
      }
    }
    return result.worst == CaseResult::Invalid ? kBadInput : exit_code_of(result.verdict);
  }
};

}  // namespace

Command replay_command() {
  return {"replay", "Run recorded cases and compare their outputs",
          "exactq replay my-case --isa all", declare<ReplayArguments>};
}

}  // namespace exactq::cli
