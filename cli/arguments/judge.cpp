#include "cli/arguments/judge.hpp"

#include <fmt/core.h>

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

fuzz::JudgeOptions JudgeArguments::options() const {
  return {engine.isa, prove_one_in, export_target, other.runtime, other.max_ulp};
}

}  // namespace exactq::cli
