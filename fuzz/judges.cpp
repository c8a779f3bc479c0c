#include "fuzz/judges.hpp"

#include "driver/names.hpp"
#include "driver/runtime/command.hpp"
#include "fuzz/differential.hpp"
#include "fuzz/exports.hpp"
#include "fuzz/runtime_judge.hpp"
#include "graph/error.hpp"

namespace exactq::fuzz {

NamedJudge make_judge(const JudgeOptions& options) {
  if (runtime::is_given(options.runtime)) {
    if (!options.export_target.empty()) throw BadInput("give --runtime or --export, not both");
    return runtime_judge(options.runtime, options.max_ulp);
  }
  if (!options.export_target.empty()) {
    return {export_judge(target_named(options.export_target)),
            {fmt::format("the {} export", options.export_target)}};
  }
  const std::vector<Isa> isas = isas_named(options.isa);
  std::vector<std::string> names;
  for (const Isa isa : isas) names.emplace_back(name_of(isa));
  return {differential_judge(engines_on(isas), options.prove_one_in), names};
}

std::string arguments_of(const JudgeOptions& options) {
  if (!options.runtime.name.empty()) return runtime::arguments_of(options.runtime, options.max_ulp);
  if (!options.export_target.empty()) return "--export " + options.export_target;
  return fmt::format("--prove-one-in {}{}{}", options.prove_one_in,
                     options.isa.empty() ? "" : " --isa ", options.isa);
}

}  // namespace exactq::fuzz
