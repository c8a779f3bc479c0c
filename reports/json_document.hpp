#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "driver/results.hpp"

// What the JSON views share. Only their source files include this.
namespace exactq::reports {

using Json = nlohmann::ordered_json;

Json document(std::string_view command, Verdict verdict);
std::string written(const Json& json);
Json json_of_findings(const std::vector<AuditFinding>& findings);

}  // namespace exactq::reports
