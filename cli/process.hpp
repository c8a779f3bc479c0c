#pragma once

#include <functional>
#include <string_view>

#include "cli/options.hpp"

// How the process ends: with a message and an exit code, and with no output left half written.
namespace exactq::cli {

// Runs the command. This also covers signals, a lack of memory, and a full standard output.
ExitCode run_guarded(const std::function<ExitCode()>& command);

// A write that fails here is reported at the end, so that the files are still written.
void print(std::string_view text);
void print_error(std::string_view message);

}  // namespace exactq::cli
