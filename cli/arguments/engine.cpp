#include "cli/arguments/engine.hpp"

#include "driver/names.hpp"

namespace exactq::cli {

void EngineArguments::declare_isa(Options& options, bool allows_all) {
  std::vector<std::string> names(kIsaNames.begin(), kIsaNames.end());
  if (allows_all) names.emplace_back("all");
  options.choice("--isa", isa, names, "The kernels' instruction set");
}

void EngineArguments::declare_engine(Options& options) {
  options.choice("--engine", engine, {"kernels", "oracle"}, "What computes the result");
}

std::vector<Isa> EngineArguments::isas() const { return isas_named(isa); }

std::vector<SessionOptions> EngineArguments::sessions() const {
  if (engine_named(engine) == EngineKind::Oracle) return {{.engine = EngineKind::Oracle}};
  std::vector<SessionOptions> all;
  for (const Isa each : isas()) all.push_back({.isa = each});
  return all;
}

}  // namespace exactq::cli
