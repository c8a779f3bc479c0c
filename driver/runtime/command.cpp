#include "driver/runtime/command.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <sstream>

#include "graph/error.hpp"

namespace exactq::runtime {
namespace {

namespace fs = std::filesystem;

// Runs the two sources that follow it, the first as a module. Python would let a file in the
// current folder stand in for the runtime.
constexpr const char* kBootstrap = R"(import sys, types
sys.path = [folder for folder in sys.path if folder]
module = sys.modules["protocol"] = types.ModuleType("protocol")
exec(sys.argv.pop(1), vars(module))
exec(sys.argv.pop(1)))";

std::string_view built_in_adapter(const RuntimeOptions& options) {
  return embedded_file(options.name + "_adapter.py");
}

std::vector<std::string> own_adapter(const RuntimeOptions& options) {
  std::vector<std::string> words;
  std::error_code ignored;
  if (fs::is_regular_file(options.name, ignored)) {
    words.push_back(options.name);
  } else {
    std::istringstream text(options.name);
    for (std::string word; text >> std::quoted(word);) words.push_back(word);
  }
  if (words.empty()) throw BadInput("--runtime names no runtime");
  for (std::string& word : words) {
    if (fs::is_regular_file(word, ignored)) word = fs::absolute(word);
  }
  if (words[0].ends_with(".py")) {
    if (!fs::exists(words[0])) throw BadInput("the adapter {} does not exist", words[0]);
    words.insert(words.begin(), python_of(options));
  }
  return words;
}

std::string python_list(const std::vector<std::string>& words) {
  std::vector<std::string> literals;
  for (const std::string& word : words) literals.push_back(fmt::format("{:?}", word));
  return fmt::format("[{}]", fmt::join(literals, ", "));
}

}  // namespace

bool is_given(const RuntimeOptions& options) {
  if ((options.name.empty() || options.function) && !options.settings.empty())
    throw BadInput("--runtime-option needs --runtime, with a name or an adapter");
  if (!(options.timeout_seconds > 0)) throw BadInput("--timeout must be more than 0");
  return !options.name.empty();
}

std::string python_of(const RuntimeOptions& options) {
  if (!options.python.empty()) return options.python;
  const char* named = std::getenv("EXACTQ_PYTHON");
  return named != nullptr && *named != '\0' ? named : "python3";
}

std::vector<std::string> adapter_command(const RuntimeOptions& options) {
  const std::string source(built_in_adapter(options));
  std::vector<std::string> command =
      source.empty() ? own_adapter(options)
                     : std::vector<std::string>{python_of(options), "-c", kBootstrap,
                                                std::string(embedded_file("protocol.py")), source};
  for (const std::string& setting : options.settings) {
    if (setting.find('=') == std::string::npos)
      throw BadInput("the runtime option \"{}\" is not of the form KEY=VALUE", setting);
    command.push_back(setting);
  }
  return command;
}

std::string for_a_shell(const std::string& word) {
  if (word.find_first_of(" \t\n\"'\\$`&|;<>(){}[]*?!#~") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string arguments_of(const RuntimeOptions& options, int64_t max_ulp) {
  std::string text = "--runtime " + for_a_shell(options.name);
  for (const std::string& setting : options.settings)
    text += " --runtime-option " + for_a_shell(setting);
  if (!options.python.empty()) text += " --python " + for_a_shell(options.python);
  if (max_ulp != 1) text += fmt::format(" --max-ulp {}", max_ulp);
  return text;
}

std::string reproducer_for(const RuntimeOptions& options) {
  constexpr std::string_view kBlank = "sys.argv[1:]";
  const bool is_built_in = !built_in_adapter(options).empty();
  std::string script(embedded_file("reproduce_" + (is_built_in ? options.name : "any") + ".py"));
  const std::vector<std::string> words = is_built_in ? options.settings : adapter_command(options);
  if (words.empty()) return script;
  return script.insert(script.find(kBlank), python_list(words) + " + ");
}

}  // namespace exactq::runtime
