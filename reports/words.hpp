#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "driver/results.hpp"

// Wording that the reports share.
namespace exactq::reports {

std::string_view name_of(Verdict verdict);
std::string_view name_of(AuditFinding::Kind kind);
std::string_view name_of(CaseResult::Outcome outcome);

// "1 region", "2 regions".
std::string counted(int64_t count, std::string_view noun);

// ", at batch=2, length=23"; or nothing, if there are none.
std::string at_sizes(const Sizes& sizes);

// One sentence, such as "Judged 3 of 4 regions, at height=224."
std::string sentence_of(const Scope& scope);

// For the nodes outside its regions that an export leaves in float.
std::string sentence_on_float_nodes(const std::vector<std::string>& labels);

// Text from a model, with the control characters that could steer a terminal written out.
std::string printable(std::string_view text);

template <class... Args>
std::string line(fmt::format_string<Args...> format, Args&&... args) {
  return printable(fmt::format(format, std::forward<Args>(args)...)) + "\n";
}

}  // namespace exactq::reports
