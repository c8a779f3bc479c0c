#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"
#include "graph/resolve.hpp"

namespace exactq::cli {
namespace {

struct OperatorsArguments {
  ReportArguments report;

  void declare(Options& options) { report.declare_files(options); }

  ExitCode run() const {
    report.check_paths();
    report.run(supported_operators);
    return kHolds;
  }
};

}  // namespace

Command operators_command() {
  return {"operators", "List the supported operators", "exactq operators",
          declare<OperatorsArguments>};
}

}  // namespace exactq::cli
