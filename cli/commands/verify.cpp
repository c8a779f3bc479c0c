#include "driver/verify.hpp"
#include "cli/arguments/engine.hpp"
#include "cli/arguments/model.hpp"
#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"

namespace exactq::cli {
namespace {

struct VerifyArguments {
  ModelArguments model;
  EngineArguments engine;
  ReportArguments report;
  bool strict = false;

  void declare(Options& options) {
    model.declare(options);
    options.flag("--strict", strict, "Exit with 3 if a region is not lowered");
    engine.declare_isa(options, true);
    report.declare_pages(options);
  }

  ExitCode run() const {
    report.check_files({model.path});
    const ModelArguments::Loaded loaded = model.load();
    const VerifyOptions options{loaded.inputs, engine.isas(), strict, show_progress};
    return exit_code_of(report.run([&] { return verify(loaded.model, options); }).verdict);
  }
};

}  // namespace

Command verify_command() {
  return {"verify",
          "Lower a model, prove each region exact, and test the kernels against the oracle",
          "exactq verify model.onnx --strict", declare<VerifyArguments>};
}

}  // namespace exactq::cli
