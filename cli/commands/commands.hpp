#pragma once

#include "cli/options.hpp"

namespace exactq::cli {

Command verify_command();
Command run_command();
Command rewrite_command();
Command audit_command();
Command vectors_command();
Command check_command();
Command replay_command();
Command fuzz_command();
Command shrink_command();
Command bench_command();
Command operators_command();

}  // namespace exactq::cli
