#pragma once

#include <optional>
#include <set>
#include <string>

#include "graph/resolve.hpp"

// A dynamically quantized product is MatMulInteger and then float operators, each of which rounds.
// ONNX Runtime fuses them into one operator, which means the same formula without those roundings.
// Such a lowering is judged with them put back, as any fusion may be off where it drops a rounding.
namespace exactq {

struct Unfused {
  Model model;
  std::set<std::string> stored;  // The tensors that the lowered model has as it is written.
};

// Nothing unless the lowered model has such a fusion, and the original has none. Each fused node is
// run against the steps that take its place.
std::optional<Unfused> with_products_unfused(const Model& original, const Model& lowered,
                                             const std::vector<InputFacts>& inputs);

}  // namespace exactq
