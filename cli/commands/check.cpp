#include "cli/commands/commands.hpp"
#include "cli/common.hpp"
#include "driver/check_pair.hpp"
#include "graph/error.hpp"

namespace exactq::cli {
namespace {

struct CheckArguments {
  ModelArguments model;
  std::string lowered;
  std::string witness;
  int64_t max_ulp = 1;
  ReportArguments report;

  void declare(Options& options) {
    model.declare(options);
    options.optional_text("LOWERED", lowered, "Another's integer form of the model");
    options.number("--max-ulp", max_ulp, "How far a region may be off; by default 1");
    options.text("--witness", witness, "DIR", "Write a case for each wrong region");
    report.declare_pages(options);
  }

  ExitCode run() const {
    if (lowered.empty()) throw BadInput("check needs a lowered model to judge");
    const PairOptions options{model.inputs(), max_ulp, witness, show_progress};
    return exit_code_of(report
                            .run([&] {
                              const Model original = load_model(model.path);
                              return check_pair(original, load_model(lowered), options);
                            })
                            .verdict);
  }
};

}  // namespace

Command check_command() {
  return {"check", "Prove or refute another's lowering of a model, region by region",
          "exactq check model.onnx optimized.onnx --witness found", declare<CheckArguments>};
}

}  // namespace exactq::cli
