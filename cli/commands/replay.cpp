#include "driver/replay.hpp"
#include "cli/arguments/engine.hpp"
#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"
#include "cli/process.hpp"
#include "graph/error.hpp"

namespace exactq::cli {
namespace {

struct ReplayArguments {
  std::vector<std::string> folders;
  EngineArguments engine;
  ReportArguments report;
  Tolerance tolerance;
  bool strict = false;
  std::string record;

  void declare(Options& options) {
    options.list("DIR", folders, "", "Folders with cases at or below them");
    options.flag("--strict", strict, "Exit with 3 if a region is not lowered");
    options.number("--max-ulp", tolerance.max_ulp,
                   "Allow this many ULP, for outputs that someone else recorded");
    options.number("--rtol", tolerance.relative, "Allow this relative error in float outputs");
    options.number("--atol", tolerance.absolute, "Allow this absolute error in float outputs");
    options.text("--record", record, "DIR",
                 "Write the cases to this new folder under today's meaning, and replay those");
    engine.declare_engine(options);
    engine.declare_isa(options, true);
    report.declare_pages(options);
  }

  ExitCode run() const {
    report.check_paths({.folder = record});
    const ReplayOptions options{engine.sessions(), tolerance, strict, show_progress};
    const Replay result = report.run([&] {
      if (record.empty()) return replay({folders.begin(), folders.end()}, options);
      if (folders.size() != 1) throw BadInput("--record takes the cases of one folder");
      record_again(folders[0], record);
      return replay({record}, options);
    });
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
