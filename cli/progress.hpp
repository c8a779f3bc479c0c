#pragma once

#include <cstddef>
#include <string_view>

// One line on a terminal, which appears once the work has taken a while.
namespace exactq::cli {

void show_progress(std::string_view activity, size_t done, size_t total);
void show_status(std::string_view status);
void clear_progress();

}  // namespace exactq::cli
