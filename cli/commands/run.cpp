#include "driver/run.hpp"
#include "cli/arguments/engine.hpp"
#include "cli/arguments/model.hpp"
#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"

namespace exactq::cli {
namespace {

struct RunArguments {
  ModelArguments model;
  EngineArguments engine;
  ReportArguments report;
  std::string directory;
  std::string format = "pb";
  bool all_tensors = false;

  void declare(Options& options) {
    model.declare(options);
    options.text("--output-dir", directory, "DIR", "Where to write output_N.pb", true);
    options.choice("--format", format, {"pb", "npy"}, "The format of the files");
    options.flag("--all-tensors", all_tensors,
                 "Also write every stored tensor, under its own name");
    engine.declare_engine(options);
    engine.declare_isa(options, false);
    report.declare(options);
  }

  ExitCode run() const {
    const std::vector<std::filesystem::path> read = paths_in(model.inputs());
    report.check_paths({.models = {model.path}, .inputs = read, .folder = directory});
    ModelArguments::Loaded loaded = model.load();
    const RunOptions options{
        loaded.inputs, engine.sessions().front(), directory, format, all_tensors, read};
    report.run([&] { return run_to_files(std::move(loaded.model), options); });
    return kHolds;
  }
};

}  // namespace

Command run_command() {
  return {"run", "Compute a model's exact outputs",
          "exactq run model.onnx --input image=input.npy --output-dir out", declare<RunArguments>};
}

}  // namespace exactq::cli
