#pragma once

#include <functional>
#include <optional>

#include "graph/model.hpp"

namespace exactq {

// Turns a valid model into one with the same inputs and outputs, or declines it with nothing. An
// exception is a finding.
using Rewriter = std::function<std::optional<Model>(const Model&)>;

}  // namespace exactq
