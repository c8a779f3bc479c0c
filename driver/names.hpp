#pragma once

#include <string_view>
#include <vector>

#include "driver/session.hpp"
#include "rewriter/export/target.hpp"

// The choices that users make by name. Each function throws BadInput, with the names that there
// are.
namespace exactq {

// One that this machine can run, or "all" of those; "" is the best.
std::vector<Isa> isas_named(std::string_view name);
EngineKind engine_named(std::string_view name);
exporter::Target target_named(std::string_view name);

}  // namespace exactq
