#pragma once

#include <string>

#include "driver/check_results.hpp"
#include "graph/model.hpp"

// What the checks of runtimes and of dumps say alike.
namespace exactq::judging {

// The model's output and nodes, without a verdict.
CheckedRegion describe_piece(const Model& piece);

void blame(CheckedRegion& region, const Finding& finding);

std::string note_on_excused(int64_t count, int64_t max_ulp);

// Orders the findings, and sets the verdict.
void conclude(Check& check);

}  // namespace exactq::judging
