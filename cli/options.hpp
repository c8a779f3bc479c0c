#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace exactq::cli {

enum ExitCode : uint8_t { kHolds = 0, kRefuted = 1, kBadInput = 2, kUndecided = 3 };

// The options of one command. This keeps CLI11, which is slow to compile, in one source file.
// A name without dashes is positional, and required. Targets must outlive the parsing.
class Options {
 public:
  explicit Options(CLI::App& app) : app_(app) {}

  void flag(const std::string& name, bool& target, const std::string& help);
  void text(const std::string& name, std::string& target, const std::string& hint,
            const std::string& help, bool required = false);
  // A positional argument that may be left out.
  void optional_text(const std::string& name, std::string& target, const std::string& help);
  void list(const std::string& name, std::vector<std::string>& target, const std::string& hint,
            const std::string& help);
  void choice(const std::string& name, std::string& target, const std::vector<std::string>& choices,
              const std::string& help);
  // Neither may be negative.
  void number(const std::string& name, int64_t& target, const std::string& help);
  void number(const std::string& name, double& target, const std::string& help);

 private:
  CLI::App& app_;
};

using Action = std::function<ExitCode()>;

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  // Declares the options, and returns what to do once they are parsed.
  std::function<Action(Options&)> declare;
};

// A Command::declare for a struct with declare(Options&) and run().
template <class Arguments>
Action declare(Options& options) {
  auto arguments = std::make_shared<Arguments>();
  arguments->declare(options);
  return [arguments] { return arguments->run(); };
}

// Runs the command that the arguments name.
ExitCode dispatch(const std::vector<Command>& commands, int count, const char* const* arguments);

}  // namespace exactq::cli
