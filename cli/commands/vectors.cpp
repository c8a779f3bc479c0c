#include "driver/vectors.hpp"
#include "cli/arguments/model.hpp"
#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"

namespace exactq::cli {
namespace {

struct VectorsArguments {
  ModelArguments model;
  ReportArguments report;
  std::string folder;
  std::string arithmetic = "exact";
  std::vector<std::string> formats;

  void declare(Options& options) {
    model.declare(options);
    options.text("-o,--output", folder, "CASE", "The folder to write; it must be new or empty",
                 true);
    options.text("--arithmetic", arithmetic, "NAME|FILE",
                 "What computes the outputs: " + prover::arithmetic_names() + ", or a TOML file");
    options.list("--format", formats, "npy,c,hex",
                 "Also write .npy, a C header or $readmemh files");
    report.declare(options);
  }

  ExitCode run() const {
    report.check_paths({.models = {model.path},
                        .inputs = paths_in(model.inputs(), {}, {arithmetic}),
                        .folder = folder});
    const ModelArguments::Loaded loaded = model.load();
    const VectorsOptions options{loaded.inputs, prover::load_arithmetic(arithmetic),
                                 parse_formats(formats), show_progress};
    report.run([&] { return write_vectors(loaded.model, folder, options); });
    return kHolds;
  }
};

}  // namespace

Command vectors_command() {
  return {"vectors", "Write golden inputs and outputs for every layer, solved to hit ties",
          "exactq vectors model.onnx -o golden --arithmetic cmsis-nn --format c",
          declare<VectorsArguments>};
}

}  // namespace exactq::cli
