#pragma once

#include <set>

#include "fuzz/search.hpp"

namespace exactq::fuzz {

using Settings = std::map<std::string, std::string>;

// Some ranges of a campaign, and what came of them: a task, its result, or the saved campaign.
struct Record {
  Settings settings;
  std::vector<GraphRange> ranges;
  std::set<std::string> engines;
  Harvest harvest;
};

// As JSON, with a version.
std::string serialize_record(const Record& record);
// Throws BadInput, naming `source`.
Record parse_record(std::string_view text, const std::string& source);

}  // namespace exactq::fuzz
