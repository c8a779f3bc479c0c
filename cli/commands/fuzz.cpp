#include <fmt/core.h>

#include "cli/arguments/judge.hpp"
#include "cli/arguments/model.hpp"
#include "cli/arguments/report.hpp"
#include "cli/commands/commands.hpp"
#include "fuzz/campaign.hpp"
#include "fuzz/model_samples.hpp"
#include "fuzz/signals.hpp"
#include "graph/files.hpp"
#include "reports/words.hpp"

namespace exactq::cli {
namespace {

constexpr int64_t kNotGiven = -1;

void show_rate(int64_t graphs, double seconds, size_t causes) {
  show_status(fmt::format("fuzzing: {} graphs in {:.0f} s, {:.0f} a second, {}", graphs, seconds,
                          ratio(graphs, seconds),
                          reports::counted(static_cast<int64_t>(causes), "finding")));
}

void announce(const SavedFinding& finding) {
  clear_progress();
  fmt::print(stderr, "{}", reports::line("found: {}: {}", finding.cause, finding.replay));
}

struct FuzzArguments {
  ModelArguments model;
  double seconds = kNotGiven;
  int64_t graphs = kNotGiven;
  int64_t seed = 0;
  int64_t first = 0;
  std::string folder = kFindingsFolder;
  bool saves_all = false;
  std::string known;
  JudgeArguments judged{.prove_one_in = fuzz::JudgeOptions().prove_one_in};
  ReportArguments report;

  void declare(Options& options) {
    options.optional_text("MODEL", model.path,
                          "Fuzz this model's inputs, in place of generated graphs");
    model.declare_inputs(options);
    options.number("--seconds", seconds, "Stop after this long; 10 unless --graphs is given");
    options.number("--graphs", graphs, "Stop after this many graphs");
    options.number("--seed", seed, "A graph depends only on this and on its number");
    options.number("--first", first, "The number of the first graph");
    options.text("--out", folder, "DIR", "Where findings are written; by default findings");
    options.flag("--save-all", saves_all, "Write every graph there as a case");
    options.text("--known", known, "FILE",
                 "Causes, one on each line, that do not give exit code 1");
    judged.declare(options);
    report.declare_pages(options);
  }

  void use_model(fuzz::CampaignOptions& options) const {
    options.arguments = fuzz::arguments_of(model.path, model.inputs());
    if (model.path.empty()) return;
    options.make_sample = fuzz::samples_of(load_model(model.path), model.inputs());
  }

  ExitCode run() const {
    fuzz::CampaignOptions options{.seed = static_cast<uint64_t>(seed),
                                  .first = static_cast<uint64_t>(first),
                                  .folder = folder,
                                  .saves_all = saves_all,
                                  .on_progress = show_rate,
                                  .on_finding = announce};
    if (graphs != kNotGiven) options.graphs = graphs;
    if (seconds != kNotGiven) options.seconds = seconds;
    if (!known.empty()) options.known = fuzz::KnownFindings(known);
    options.inputs = paths_in(model.inputs(), judged.other.runtime, {known, model.path});
    report.check_paths({.models = {model.path}, .inputs = options.inputs, .folder = folder});
    const Fuzzing result = report.run([&] {
      use_model(options);
      fuzz::handle_signals();
      return fuzz::run_campaign(options, judged.options());
    });
    return exit_code_of(result.verdict());
  }
};

}  // namespace

Command fuzz_command() {
  return {"fuzz", "Compare the kernels, or another runtime, with the oracle on generated graphs",
          "exactq fuzz --graphs 1000 --isa all", declare<FuzzArguments>};
}

}  // namespace exactq::cli
