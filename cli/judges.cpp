#include "cli/judges.hpp"

#include <fmt/core.h>

#include "fuzz/differential.hpp"
#include "fuzz/exports.hpp"
#include "fuzz/runtime_judge.hpp"
#include "graph/error.hpp"

namespace exactq::cli {

void JudgeArguments::declare(Options& options) {
  engine.declare_isa(options, true);
  options.number(
      "--prove-one-in", prove_one_in,
      fmt::format("Prove the plans of one graph in N, by default {}; 1 is all, and 0 none",
                  prove_one_in));
  options.choice("--export", export_target, {"exact", "qlinear"},
                 "Judge this target of rewrite, in place of the kernels");
  other.declare(options);
}

fuzz::NamedJudge JudgeArguments::judge() const {
  if (other.is_given()) {
    if (!export_target.empty()) throw BadInput("give --runtime or --export, not both");
    return fuzz::runtime_judge(other.runtime, other.max_ulp, other.words());
  }
  if (!export_target.empty()) {
    return {fuzz::export_judge(export_target == "exact" ? exporter::Target::Exact
                                                        : exporter::Target::QLinear),
            {fmt::format("the {} export", export_target)}};
  }
  std::vector<std::string> names;
  for (const Isa isa : engine.isas()) names.emplace_back(name_of(isa));
  return {fuzz::differential_judge(fuzz::engines_on(engine.isas()), prove_one_in), names};
}

}  // namespace exactq::cli
