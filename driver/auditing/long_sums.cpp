#include <fmt/format.h>

#include <cmath>

#include "driver/auditing/region.hpp"
#include "driver/size_names.hpp"
#include "graph/error.hpp"
#include "prover/arithmetic/contraction.hpp"

namespace exactq {
namespace {

constexpr double kMostElements = 1 << 25;  // In one tensor.

InputOptions options_for(Sizes sizes, const std::string& symbol, int64_t factor) {
  sizes[symbol] *= factor;
  InputOptions options;
  for (const auto& [name, size] : sizes) options.shapes.push_back(fmt::format("{}={}", name, size));
  return options;
}

// How often a symbol must be as large for some accumulator to overflow, judging by what doubling it
// does. This only proposes: the audit at that size decides.
std::optional<int64_t> factor_for(const Graph& graph, const Graph& doubled, const Audit& audit) {
  if (doubled.values.size() != graph.values.size()) return std::nullopt;
  const auto growth = [&](ValueId id) {
    return static_cast<double>(element_count(doubled.values[id].shape)) /
           static_cast<double>(std::max<int64_t>(element_count(graph.values[id].shape), 1));
  };
  double factor = INFINITY;
  for (const Node& node : graph.nodes) {
    if (!is_any_of<op::Conv, op::MatMul, op::Gemm>(node.op) || growth(node.output) == 0 ||
        doubled.values[node.output].producer != graph.values[node.output].producer ||
        doubled.producer(node.output).op.index() != node.op.index())
      continue;
    if (prover::Contraction(doubled, doubled.producer(node.output), false).depth() <=
        prover::Contraction(graph, node, false).depth())
      continue;
    for (const LayerAudit& layer : audit.layers) {
      if (!layer.product || layer.product->node != node.label || layer.product->headroom_bits < 0)
        continue;
      factor = std::min(factor, std::floor(std::exp2(layer.product->headroom_bits)) + 1);
    }
  }
  if (factor > kMostElements) return std::nullopt;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const auto elements = static_cast<double>(element_count(graph.values[id].shape));
    if (growth(id) > 1 && elements * std::pow(factor, std::log2(growth(id))) > kMostElements)
      return std::nullopt;
  }
  return static_cast<int64_t>(factor);
}

}  // namespace

std::optional<InputOptions> sizes_of_long_sums(const Model& model, const Graph& graph,
                                               const Audit& audit) {
  const bool has_two_activations = std::ranges::any_of(audit.layers, [](const LayerAudit& layer) {
    return layer.product && !layer.product->has_constant_weights;
  });
  if (!has_two_activations) return std::nullopt;
  Sizes sizes = audit.scope.sizes;
  const SizeNames names(model);
  std::erase_if(sizes, [&](const auto& size) {
    return names.symbols_in(size.first) != std::vector{size.first};
  });
  for (const auto& [symbol, size] : sizes) {
    try {
      const AuditSubject doubled(model, options_for(sizes, symbol, 2));
      if (const std::optional<int64_t> factor = factor_for(graph, doubled.graph, audit))
        return options_for(sizes, symbol, *factor);
    } catch (const BadInput&) {
      continue;  // The model takes no such size.
    }
  }
  return std::nullopt;
}

}  // namespace exactq
