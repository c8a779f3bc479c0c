#pragma once

#include <filesystem>

#include "fuzz/judge.hpp"

namespace exactq::fuzz {

// These two write the case whole, or throw BadInput and leave the folder as it was. The case has
// the oracle's outputs, if there are any.
void save_sample(const Sample& sample, const std::filesystem::path& folder);
SavedFinding save_finding(const Finding& finding, const std::filesystem::path& folder);

bool holds_finding_of(const std::string& cause, const std::filesystem::path& folder);

// Shrinks the first of the case's data sets in which the judge finds a fault, and saves it.
Shrinking shrink_case(const std::filesystem::path& source, const std::filesystem::path& folder,
                      const Judge& judge);

}  // namespace exactq::fuzz
