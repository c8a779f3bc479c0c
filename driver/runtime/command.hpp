#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/runtime/options.hpp"

namespace exactq::runtime {

// The program and arguments that start the adapter. Throws BadInput.
std::vector<std::string> adapter_command(const RuntimeOptions& options);

// A Python script that runs the case in its own folder on the runtime, with no help from exactq.
std::string reproducer_for(const RuntimeOptions& options);
inline constexpr std::string_view kReproducer = "reproduce.py";

// A file of adapters/, as it was when exactq was built; empty if there is none of that name.
std::string_view embedded_file(std::string_view name);

}  // namespace exactq::runtime
