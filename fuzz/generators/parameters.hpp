#pragma once

#include "fuzz/generators/draft.hpp"

// Puts a scale or a zero point into the model: as it is, or as an expression with about its value.
namespace exactq::fuzz {

std::string add_scale(Draft& draft, const Tensor& scale);
std::string add_zero_point(Draft& draft, const Tensor& zero_point, const std::string& scale);

}  // namespace exactq::fuzz
