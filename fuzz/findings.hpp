#pragma once

#include <filesystem>

#include "fuzz/judge.hpp"

namespace exactq::fuzz {

// Writes the sample as a case, with the oracle's outputs if it has any.
void save_sample(const Sample& sample, const std::filesystem::path& folder);

SavedFinding save_finding(const Finding& finding, const std::filesystem::path& folder);

// Shrinks the first of the case's data sets in which the judge finds a fault, and saves it.
Shrinking shrink_case(const std::filesystem::path& source, const std::filesystem::path& folder,
                      const Judge& judge);

}  // namespace exactq::fuzz
