#include "driver/rewrite.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common.hpp"
#include "graph/error.hpp"

namespace exactq::cli {
namespace {

struct RewriteArguments {
  std::string model;
  std::string output;
  std::string target = "qlinear";
  RewriteOptions choices{.progress = show_progress};
  ReportArguments report;

  void declare(Options& options) {
    options.text("MODEL", model, "", "An ONNX model");
    options.text("-o,--output", output, "OUT", "The model to write", true);
    options.choice("--target", target, {"qlinear", "exact"},
                   "QLinear operators, within 1 ULP a region; or integer operators, bit for bit");
    options.list("--only", choices.only, "RULE,...", "Lower only regions of these operator types");
    options.list("--skip", choices.skip, "RULE,...", "Leave regions with these operator types");
    options.flag("--strict", choices.strict,
                 "Write nothing and exit with 3 if a region is not lowered");
    options.list("--shape", choices.shapes, "NAME=1,3,224,224",
                 "Fix an input's shape; symbolic sizes otherwise stay symbolic");
    report.declare(options);
  }

  ExitCode run() {
    if (target == "exact") choices.target = exporter::Target::Exact;
    refuse_overwriting(model, report.json);
    if (report.json == output) throw BadInput("-o and --json need a file each");
    return exit_code_of(report.run([&] { return rewrite_file(model, output, choices); }).verdict);
  }
};

}  // namespace

Command rewrite_command() {
  return {"rewrite", "Write an integer ONNX model, with a proved bound for each region",
          "exactq rewrite model.onnx -o integer.onnx --target exact", declare<RewriteArguments>};
}

}  // namespace exactq::cli
