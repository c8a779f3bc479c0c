#pragma once

#include "cli/options.hpp"
#include "driver/runtime/options.hpp"

namespace exactq::cli {

// Another runtime, and how far it may be off.
struct RuntimeArguments {
  RuntimeOptions runtime;
  int64_t max_ulp = 1;

  void declare(Options& options);
  // Throws BadInput if there are options for a runtime, but no runtime.
  bool is_given() const;
};

}  // namespace exactq::cli
