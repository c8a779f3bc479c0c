#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/runtime/options.hpp"

namespace exactq::runtime {

// Whether the options name a runtime. Throws BadInput if they make no sense.
bool is_given(const RuntimeOptions& options);

std::string python_of(const RuntimeOptions& options);

// The program and arguments that start the adapter. Throws BadInput.
std::vector<std::string> adapter_command(const RuntimeOptions& options);

// Those that make the command use the same runtime, as a shell takes them.
std::string arguments_of(const RuntimeOptions& options, int64_t max_ulp);
std::string for_a_shell(const std::string& word);

// A Python script that runs the case in its own folder on the runtime, with no help from exactq.
std::string reproducer_for(const RuntimeOptions& options);
inline constexpr std::string_view kReproducer = "reproduce.py";

// A file of adapters/, as it was when exactq was built; empty if there is none of that name.
std::string_view embedded_file(std::string_view name);

}  // namespace exactq::runtime
