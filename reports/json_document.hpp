#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "driver/results.hpp"

// What the JSON views share. Only their source files include this.
namespace exactq::reports {

using Json = nlohmann::ordered_json;

// A command that compares nothing has no verdict.
Json document(std::string_view command, std::optional<Verdict> verdict = {});
// A region's name, its nodes and operators, and whether it is lowered.
Json identity_of(const RegionResult& region);
Json json_of_scope(const Scope& scope);
std::string written(const Json& json);
Json json_of_findings(const std::vector<AuditFinding>& findings);

}  // namespace exactq::reports
