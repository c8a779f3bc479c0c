#include "cli/options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>

#include "cli/process.hpp"

namespace exactq::cli {
namespace {

bool is_positional(const std::string& name) { return name.front() != '-'; }

}  // namespace

void Options::flag(const std::string& name, bool& target, const std::string& help) {
  app_.add_flag(name, target, help);
}

void Options::text(const std::string& name, std::string& target, const std::string& hint,
                   const std::string& help, bool required) {
  app_.add_option(name, target, help)->type_name(hint)->required(required || is_positional(name));
}

void Options::optional_text(const std::string& name, std::string& target, const std::string& help) {
  app_.add_option(name, target, help)->type_name("");
}

void Options::list(const std::string& name, std::vector<std::string>& target,
                   const std::string& hint, const std::string& help) {
  app_.add_option(name, target, help)
      ->type_name(hint)
      ->required(is_positional(name))
      ->allow_extra_args(is_positional(name));
}

void Options::choice(const std::string& name, std::string& target,
                     const std::vector<std::string>& choices, const std::string& help) {
  app_.add_option(name, target, help)
      ->type_name("")
      ->check(CLI::IsMember(choices))
      ->capture_default_str();
}

void Options::number(const std::string& name, int64_t& target, const std::string& help) {
  app_.add_option(name, target, help)
      ->type_name("N")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
}

void Options::number(const std::string& name, double& target, const std::string& help) {
  app_.add_option(name, target, help)->type_name("X")->check(CLI::Range(0.0, 1e9).description(""));
}

ExitCode dispatch(const std::vector<Command>& commands, int count, const char* const* arguments) {
  CLI::App app("Verifies and fuzzes quantized ONNX models against their exact meaning.", "exactq");
  app.set_version_flag("--version", "exactq " EXACTQ_VERSION);
  app.footer("Example: " + commands.front().example +
             "\nExit codes: 0 it holds; 1 refuted, or a finding; 2 bad usage or a bad file; 3 "
             "undecided or unsupported.");
  app.require_subcommand(0, 1);

  std::vector<std::pair<CLI::App*, Action>> actions;
  for (const Command& command : commands) {
    CLI::App* subcommand =
        app.add_subcommand(command.name, command.summary)->footer("Example: " + command.example);
    // Declaring every command's options would be a fifth of a short run.
    if (std::find(arguments, arguments + count, command.name) == arguments + count) continue;
    Options options(*subcommand);
    actions.emplace_back(subcommand, command.declare(options));
  }
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    std::ostringstream help;
    const int status = app.exit(error, help);
    print(help.str());
    return status == 0 ? kHolds : kBadInput;
  }
  for (const auto& [subcommand, action] : actions) {
    if (subcommand->parsed()) return action();
  }
  std::cerr << app.help();
  return kBadInput;
}

}  // namespace exactq::cli
