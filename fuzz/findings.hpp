#pragma once

#include <filesystem>

#include "fuzz/judge.hpp"

namespace exactq::fuzz {

// These two write the case whole, or throw BadInput and leave the folder as it was. The case has
// the oracle's outputs, if there are any.
void save_sample(const Sample& sample, const std::filesystem::path& folder);
SavedFinding save_finding(const Finding& finding, const std::filesystem::path& folder);

// `folder`; or folder~2 and so on, if it holds something other than a finding of this cause.
std::filesystem::path place_for(const std::string& cause, const std::filesystem::path& folder);

// Shrinks the first of the case's data sets in which the judge finds a fault, and saves it.
Shrinking shrink_case(const std::filesystem::path& source, const std::filesystem::path& folder,
                      const Judge& judge);

}  // namespace exactq::fuzz
