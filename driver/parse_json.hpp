#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "graph/error.hpp"

namespace exactq {

// For text from outside. The library parses any depth, but copies and prints values by recursion.
inline nlohmann::json parse_json(std::string_view text) {
  constexpr int kDeepestNesting = 100;
  return nlohmann::json::parse(text, [](int depth, auto, const auto&) {
    if (depth > kDeepestNesting) throw BadInput("it is nested more than {} deep", depth - 1);
    return true;
  });
}

}  // namespace exactq
