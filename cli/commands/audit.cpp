#include "cli/arguments/model.hpp"
#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"
#include "driver/fix.hpp"

namespace exactq::cli {
namespace {

struct AuditArguments {
  ModelArguments model;
  ReportArguments report;
  std::string arithmetic;
  std::string fixed;
  std::string witnesses;
  int64_t max_ulp = 1;
  bool strict = false;

  void declare(Options& options) {
    model.declare(options);
    options.text("--arithmetic", arithmetic, "NAME|FILE",
                 "Bound each region's error on a target: " + prover::arithmetic_names() +
                     ", or a TOML file");
    options.number("--max-ulp", max_ulp, "The error that a region may have; by default 1");
    options.text("--fix", fixed, "OUT",
                 "Write the model without its bias hazards; the exit code is then the new model's");
    options.text("--witness", witnesses, "DIR", "Write each finding's input as a case");
    options.flag("--strict", strict, "Exit with 3 if a layer is not proved");
    report.declare_pages(options);
  }

  Audit work() const {
    AuditOptions options{model.inputs(), std::nullopt, max_ulp, strict, witnesses, show_progress};
    if (!arithmetic.empty()) options.arithmetic = prover::load_arithmetic(arithmetic);
    if (!fixed.empty()) return audit_and_fix(model.path, fixed, options);
    const ModelArguments::Loaded loaded = model.load();
    options.inputs = loaded.inputs;
    return audit(loaded.model, options);
  }

  ExitCode run() const {
    report.check_paths({.models = {model.path},
                        .inputs = paths_in(model.inputs(), {}, {arithmetic}),
                        .model_output = fixed,
                        .folder = witnesses,
                        .witnesses = WitnessLayout::Numbered});
    const Audit result = report.run([&] { return work(); });
    return exit_code_of(result.fix ? result.fix->verdict : result.verdict);
  }
};

}  // namespace

Command audit_command() {
  return {"audit", "Find bias hazards and overflow, and bound a target's error, with no data",
          "exactq audit model.onnx --arithmetic tflite-double", declare<AuditArguments>};
}

}  // namespace exactq::cli
