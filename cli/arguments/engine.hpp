#pragma once

#include <string>
#include <vector>

#include "cli/options.hpp"
#include "driver/session.hpp"

namespace exactq::cli {

// What computes a result.
struct EngineArguments {
  std::string engine = "kernels";
  std::string isa{name_of(best_isa())};

  void declare_isa(Options& options, bool allows_all);
  void declare_engine(Options& options);
  std::vector<Isa> isas() const;
  std::vector<SessionOptions> sessions() const;
};

}  // namespace exactq::cli
