#include "driver/rewrite.hpp"
#include "cli/arguments/model.hpp"
#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"
#include "driver/names.hpp"

namespace exactq::cli {
namespace {

struct RewriteArguments {
  ModelArguments model;
  std::string output;
  std::string target = "qlinear";
  RewriteOptions choices{.progress = show_progress};
  ReportArguments report;

  void declare(Options& options) {
    model.declare_given(options);
    options.text("-o,--output", output, "OUT", "The model to write", true);
    options.choice("--target", target, {"qlinear", "exact"},
                   "QLinear operators, within 1 ULP a region; or integer operators, bit for bit");
    options.list("--only", choices.only, "RULE,...", "Lower only regions of these operator types");
    options.list("--skip", choices.skip, "RULE,...", "Leave regions with these operator types");
    options.flag("--strict", choices.strict,
                 "Write nothing and exit with 3 if any float arithmetic stays");
    report.declare(options);
  }

  ExitCode run() {
    choices.target = target_named(target);
    choices.inputs = model.inputs();
    report.check_files({model.path}, output);
    return exit_code_of(
        report.run([&] { return rewrite_file(model.path, output, choices); }).verdict);
  }
};

}  // namespace

Command rewrite_command() {
  return {"rewrite", "Write an integer ONNX model, with a proved bound for each region",
          "exactq rewrite model.onnx -o integer.onnx --target exact", declare<RewriteArguments>};
}

}  // namespace exactq::cli
