#include "cli/arguments/engine.hpp"
#include "cli/arguments/model.hpp"
#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"
#include "driver/run.hpp"

namespace exactq::cli {
namespace {

struct BenchArguments {
  ModelArguments model;
  EngineArguments engine;
  ReportArguments report;
  double seconds = 1;

  void declare(Options& options) {
    model.declare(options);
    options.number("--seconds", seconds, "How long to keep running; by default 1");
    engine.declare_engine(options);
    engine.declare_isa(options, false);
    report.declare(options);
  }

  ExitCode run() const {
    report.check_files({model.path});
    ModelArguments::Loaded loaded = model.load();
    const BenchOptions options{loaded.inputs, engine.sessions().front(), seconds};
    report.run([&] { return bench(std::move(loaded.model), options); });
    return kHolds;
  }
};

}  // namespace

Command bench_command() {
  return {"bench", "Time a model", "exactq bench model.onnx --threads 1", declare<BenchArguments>};
}

}  // namespace exactq::cli
