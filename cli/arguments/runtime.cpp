#include "cli/arguments/runtime.hpp"

#include <fmt/core.h>

#include "driver/runtime/command.hpp"

namespace exactq::cli {

void RuntimeArguments::declare(Options& options) {
  options.text("--runtime", runtime.name, "NAME",
               "Judge onnxruntime, openvino, or your own adapter's file or command");
  options.list("--runtime-option", runtime.settings, "KEY=VALUE",
               "Passed to the runtime, as in optimization=basic");
  options.text("--python", runtime.python, "FILE",
               "The Python that has the runtime; by default $EXACTQ_PYTHON, or python3");
  options.number("--timeout", runtime.timeout_seconds,
                 fmt::format("Seconds after which the runtime counts as hung; by default {}",
                             runtime.timeout_seconds));
  options.number("--max-ulp", max_ulp, "How far another's region may be off; by default 1");
}

bool RuntimeArguments::is_given() const { return runtime::is_given(runtime); }

}  // namespace exactq::cli
