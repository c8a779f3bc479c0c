#include "fuzz/steer.hpp"

#include "prover/ties.hpp"

namespace exactq::fuzz {

bool is_steerable(const Value& input) { return !input.constant && is_integer(input.type); }

Steered steered_to_ties(const Graph& graph, const Region& region, const plan::Plan& plan,
                        const Tensors& tensors, std::mt19937_64& random) {
  constexpr int kTiesPerRounding = 2;
  Steered steered{tensors};
  for (const ValueId id : region.inputs) {
    if (is_steerable(graph.values[id])) steered.tensors[id] = tensors[id].clone();
  }
  steered.ties = prover::steer_to_ties(graph, plan, kTiesPerRounding, random, steered.tensors);
  // The plan holds for these values alone.
  for (const ValueId id : plan.parameters) steered.tensors[id] = tensors[id];
  return steered;
}

}  // namespace exactq::fuzz
