#include "cli/judges.hpp"

#include <fmt/core.h>

#include "fuzz/differential.hpp"
#include "fuzz/exports.hpp"

namespace exactq::cli {

void JudgeArguments::declare(Options& options) {
  engine.declare_isa(options, true);
  options.number(
      "--prove-one-in", prove_one_in,
      fmt::format("Prove the plans of one graph in N, by default {}; 1 is all, and 0 none",
                  prove_one_in));
  options.choice("--export", export_target, {"exact", "qlinear"},
                 "Judge this target of rewrite, in place of the kernels");
}

fuzz::Judge JudgeArguments::judge() const {
  if (export_target.empty())
    return fuzz::differential_judge(fuzz::engines_on(engine.isas()), prove_one_in);
  return fuzz::export_judge(export_target == "exact" ? exporter::Target::Exact
                                                     : exporter::Target::QLinear);
}

std::vector<std::string> JudgeArguments::names() const {
  if (!export_target.empty()) return {fmt::format("the {} export", export_target)};
  std::vector<std::string> all;
  for (const Isa isa : engine.isas()) all.emplace_back(name_of(isa));
  return all;
}

}  // namespace exactq::cli
