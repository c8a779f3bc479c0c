#pragma once

#include <string>

#include "driver/audit_results.hpp"
#include "driver/check_results.hpp"
#include "driver/fuzz_results.hpp"
#include "driver/results.hpp"
#include "driver/rewrite_results.hpp"
#include "graph/support.hpp"

namespace exactq::reports {

std::string to_json(const Verification& verification);
std::string to_json(const Check& check);
std::string to_json(const Execution& execution);
std::string to_json(const Rewriting& rewriting);
std::string to_json(const Audit& audit);
std::string to_json(const Vectors& vectors);
std::string to_json(const Replay& replay);
std::string to_json(const Timing& timing);
std::string to_json(const Fuzzing& fuzzing);
std::string to_json(const Shrinking& shrinking);
std::string to_json(const std::vector<SupportedOperator>& operators);

}  // namespace exactq::reports
