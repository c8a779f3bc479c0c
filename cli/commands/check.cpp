#include "cli/arguments/model.hpp"
#include "cli/arguments/report.hpp"
#include "cli/arguments/runtime.hpp"
#include "cli/commands/commands.hpp"
#include "driver/check_dump.hpp"
#include "driver/check_pair.hpp"
#include "driver/check_runtime.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq::cli {
namespace {

struct CheckArguments {
  ModelArguments model;
  std::string lowered;
  std::string witness;
  std::string dump;
  RuntimeArguments other;
  ReportArguments report;

  void declare(Options& options) {
    model.declare(options);
    options.optional_text("LOWERED", lowered, "Another's integer form of the model");
    other.declare(options);
    options.text("--dump", dump, "DIR",
                 "Judge tensors dumped from a device, as NAME.npy or NAME.pb, or in one .npz");
    options.text("--witness", witness, "DIR", "Write a case for each wrong region");
    report.declare_pages(options);
  }

  Check judge() const {
    if (!lowered.empty()) {
      const Model original = load_model(model.path);
      return check_pair(original, load_model(lowered),
                        {model.inputs(), other.max_ulp, witness, show_progress});
    }
    const auto [original, inputs] = model.load();
    if (!dump.empty())
      return check_dump(original, {dump, inputs, other.max_ulp, witness, show_progress});
    return check_runtime(original, {other.runtime, inputs, other.max_ulp, witness, show_progress});
  }

  ExitCode run() const {
    if (int{!lowered.empty()} + int{other.is_given()} + int{!dump.empty()} != 1)
      throw BadInput("check judges one of: a lowered model, --runtime NAME, --dump DIR");
    report.check_paths(
        {.models = {model.path, lowered},
         .inputs = paths_in(model.inputs(), other.runtime, {dump}),
         .folder = witness,
         .witnesses = lowered.empty() ? WitnessLayout::Numbered : WitnessLayout::Nested});
    return exit_code_of(report.run([&] { return judge(); }).verdict);
  }
};

}  // namespace

Command check_command() {
  return {"check", "Judge another's lowering, runtime or dump of a model, region by region",
          "exactq check model.onnx integer.onnx --witness found", declare<CheckArguments>};
}

}  // namespace exactq::cli
