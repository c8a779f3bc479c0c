#include "driver/pairs/checked_model.hpp"

#include <atomic>

#include "driver/inputs.hpp"
#include "driver/threads.hpp"
#include "graph/exceptions.hpp"
#include "oracle/oracle.hpp"

namespace exactq {
namespace {

std::shared_ptr<const plan::Plan> proved_plan(const Graph& graph, const Region& region) {
  if (region.nodes.size() == 1 || is_float(graph.values[region.output].type) ||
      !rewriter::parameters_of(graph, region).empty())
    return nullptr;
  try {
    const auto plan = lower_region(graph, region, {}, rewriter::Goal::IntegersOnly).plan;
    return plan && prove_region(graph, region, {}, plan).verdict == prover::Proof::Proved ? plan
                                                                                          : nullptr;
  } catch (const Error&) {
    return nullptr;  // Past a limit, the region is read node by node.
  }
}

Tensors run_past_trouble(const Program& program, const std::vector<InputFacts>& given,
                         uint64_t seed) {
  const Graph& graph = program.graph();
  Sampler sampler(graph, seed);
  Tensors tensors = initial_tensors(graph, sampled_inputs(graph, given, sampler, Spread::Typical));
  for (const Region& region : program.regions()) {
    try {
      tensors[region.output] = oracle::evaluate(graph, region, tensors);
    } catch (const Error&) {
      tensors[region.output] = sampler.sample(region.output, Spread::Positive);
    }
  }
  return tensors;
}

}  // namespace

prover::pairing::Plans CheckedModel::proved_plans(const Progress& progress) const {
  const std::vector<Region>& regions = program.regions();
  std::vector<std::shared_ptr<const plan::Plan>> plans(regions.size());
  std::atomic<size_t> done = 0;
  for_each_index(regions.size(), [&](size_t i) {
    progress("reading regions", done++, regions.size());
    plans[i] = proved_plan(graph(), regions[i]);
  });
  prover::pairing::Plans by_output;
  for (size_t i = 0; i < regions.size(); ++i) by_output[regions[i].output] = plans[i];
  return by_output;
}

void CheckedModel::run_sample(const std::vector<InputFacts>& given, uint64_t seed) {
  try {
    with_valid_inputs(graph(), given, seed, [&](const std::vector<Tensor>& inputs) {
      sample.tensors = program.run_oracle_keeping_all(inputs);
    });
    sample.is_whole = true;
  } catch (const Undecided&) {
    sample.tensors = run_past_trouble(program, given, seed);
  }
}

}  // namespace exactq
