#pragma once

#include <string>

#include "driver/results.hpp"

namespace exactq::reports {

std::string to_text(const Verification& verification);
std::string to_text(const Execution& execution);
std::string to_text(const Replay& replay);
std::string to_text(const Timing& timing);

}  // namespace exactq::reports
