#include "cli/runtime_arguments.hpp"

#include <fmt/core.h>

#include "graph/error.hpp"

namespace exactq::cli {
namespace {

std::string for_a_shell(const std::string& word) {
  if (word.find_first_of(" \t\n\"'\\$`&|;<>(){}[]*?!#~") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

void RuntimeArguments::declare(Options& options) {
  options.text("--runtime", runtime.name, "NAME",
               "Judge onnxruntime, openvino, or your own adapter's file or command");
  options.list("--runtime-option", runtime.settings, "KEY=VALUE",
               "Passed to the runtime, as in optimization=basic");
  options.text("--python", runtime.python, "FILE",
               "The Python that has the runtime; by default python3");
  options.number("--timeout", runtime.timeout_seconds,
                 fmt::format("Seconds after which the runtime counts as hung; by default {}",
                             runtime.timeout_seconds));
  options.number("--max-ulp", max_ulp, "How far another's region may be off; by default 1");
}

bool RuntimeArguments::is_given() const {
  if (runtime.name.empty() && !runtime.settings.empty())
    throw BadInput("--runtime-option needs --runtime");
  if (runtime.timeout_seconds == 0) throw BadInput("--timeout must be more than 0");
  return !runtime.name.empty();
}

std::string RuntimeArguments::words() const {
  const RuntimeArguments defaults;
  std::string text = "--runtime " + for_a_shell(runtime.name);
  for (const std::string& setting : runtime.settings)
    text += " --runtime-option " + for_a_shell(setting);
  if (runtime.python != defaults.runtime.python) text += " --python " + for_a_shell(runtime.python);
  if (max_ulp != defaults.max_ulp) text += fmt::format(" --max-ulp {}", max_ulp);
  return text;
}

}  // namespace exactq::cli
