#include "cli/arguments/judge.hpp"
#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"
#include "fuzz/findings.hpp"

namespace exactq::cli {
namespace {

struct ShrinkArguments {
  std::string source;
  std::string folder;
  JudgeArguments judged{{.isa = "all"}};
  ReportArguments report;

  void declare(Options& options) {
    options.text("CASE", source, "", "A folder with model.onnx and test_data_set_0");
    options.text("-o,--output", folder, "DIR", "A new folder for the shrunk case", true);
    judged.declare(options);
    report.declare(options);
  }

  ExitCode run() const {
    report.check_paths({.inputs = paths_in({}, judged.other.runtime), .folder = folder});
    const fuzz::Judge judge = fuzz::make_judge(judged.options()).judge;
    return exit_code_of(
        report.run([&] { return fuzz::shrink_case(source, folder, judge); }).verdict());
  }
};

}  // namespace

Command shrink_command() {
  return {"shrink", "Cut a failing case down to what can be checked by hand",
          "exactq shrink my-case -o small --runtime onnxruntime", declare<ShrinkArguments>};
}

}  // namespace exactq::cli
