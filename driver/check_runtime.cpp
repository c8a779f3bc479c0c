#include "driver/check_runtime.hpp"

#include "driver/inputs.hpp"
#include "driver/judging/runtime.hpp"
#include "driver/judging/witnesses.hpp"
#include "driver/runtime/command.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/files.hpp"

namespace exactq {

Check check_runtime(const Model& model, const RuntimeCheckOptions& options) {
  const DefaultArithmetic arithmetic;
  const std::vector<InputFacts> given = read_inputs(model, options.inputs);
  const Program program(model, given);
  runtime::Adapter adapter(options.runtime);
  options.progress("running the oracle", 0, 1);
  std::optional<judging::Trial> whole;
  with_valid_inputs(program.graph(), given, options.inputs.seed,
                    [&](const std::vector<Tensor>& inputs) {
                      whole.emplace(model, inputs, judging::Trial::AtLimit::Skip);
                    });

  judging::Witnesses witnesses(options.witness_directory);
  const auto save = [&](Finding& finding, judging::Form, const judging::Trial& trial) {
    witnesses.save(finding, trial);
    if (finding.witness.empty() || options.runtime.function) return;
    write_file(std::filesystem::path(finding.witness) / runtime::kReproducer,
               runtime::reproducer_for(options.runtime));
  };
  return judging::judge_runtime(adapter, *whole,
                                {.max_ulp = options.max_ulp,
                                 .seed = options.inputs.seed,
                                 .progress = options.progress,
                                 .on_finding = save});
}

}  // namespace exactq
