#pragma once

#include <string>

#include "driver/audit_results.hpp"
#include "driver/check_results.hpp"
#include "driver/fuzz_results.hpp"
#include "driver/results.hpp"
#include "driver/rewrite_results.hpp"
#include "graph/support.hpp"

namespace exactq::reports {

std::string to_text(const Verification& verification);
std::string to_text(const Check& check);
std::string to_text(const Execution& execution);
std::string to_text(const Rewriting& rewriting);
std::string to_text(const Audit& audit);
std::string to_text(const Vectors& vectors);
std::string to_text(const Replay& replay);
std::string to_text(const Timing& timing);
std::string to_text(const Fuzzing& fuzzing);
std::string to_text(const Shrinking& shrinking);
std::string to_text(const std::vector<SupportedOperator>& operators);

// The worst few, in full.
std::string finding_lines(const std::vector<AuditFinding>& findings);

}  // namespace exactq::reports
