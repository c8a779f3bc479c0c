#include "driver/names.hpp"

#include <fmt/ranges.h>

#include "graph/error.hpp"

namespace exactq {

std::vector<Isa> isas_named(std::string_view name) {
  if (name.empty()) return {best_isa()};
  if (name == "all") return available_isas();
  const std::optional<Isa> isa = isa_named(name);
  if (!isa) throw BadInput("the ISA is one of {}, not \"{}\"", fmt::join(kIsaNames, ", "), name);
  check_available(*isa);
  return {*isa};
}

EngineKind engine_named(std::string_view name) {
  if (name == "kernels") return EngineKind::Kernels;
  if (name == "oracle") return EngineKind::Oracle;
  throw BadInput("the engine is kernels or oracle, not \"{}\"", name);
}

exporter::Target target_named(std::string_view name) {
  if (name == "exact") return exporter::Target::Exact;
  if (name == "qlinear") return exporter::Target::QLinear;
  throw BadInput("the target is exact or qlinear, not \"{}\"", name);
}

}  // namespace exactq
