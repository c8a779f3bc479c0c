#include "driver/exporting/region.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "driver/describe.hpp"
#include "prover/formula.hpp"
#include "rewriter/export/unchanged.hpp"

namespace exactq {
namespace {

using exporter::Emission;
using exporter::Inexpressible;
using exporter::Source;
using exporter::Target;
using PlanPointer = std::shared_ptr<const plan::Plan>;

void require_constant_parameters(const Graph& graph, const Region& region) {
  const std::vector<ValueId> parameters = rewriter::parameters_of(graph, region);
  if (parameters.empty()) return;
  throw Inexpressible{
      fmt::format("its parameter {} is known only at run time, so no bound is proved for it",
                  name_of(graph, parameters[0]))};
}

void require_integer_inputs(const Graph& graph, const Region& region) {
  for (const ValueId id : region.inputs) {
    if (is_integer(graph.values[id].type) || graph.values[id].constant) continue;
    throw Inexpressible{fmt::format("it computes with {}, which holds floats and not integer codes",
                                    name_of(graph, id))};
  }
}

PlanPointer proved_plan(const Graph& graph, const Region& region) {
  Lowered lowered = lower_region(graph, region, {}, rewriter::Goal::IntegersOnly);
  if (!lowered.plan) throw Inexpressible{lowered.refusal};
  const prover::Proof proof = prove_region(graph, region, {}, lowered.plan);
  if (proof.verdict != prover::Proof::Proved) {
    throw Inexpressible{"its integer form is not proved: " + proof.reason};
  }
  return lowered.plan;
}

// A runtime works out the multiplier and the product in float32, with at most five roundings of
// 2^-24 each. Beyond 512 steps every code saturates, so its value is less than 2^-12 steps from the
// operator's. Rounding is monotone, so its code lies between those of the two plans tried here.
bool stays_within_one(const Graph& graph, const Region& region, const plan::Plan& exact,
                      const Emission& emission) {
  return std::ranges::all_of(std::array{-0x1p-12, 0x1p-12}, [&](double error) {
    auto nudged = std::make_shared<plan::Plan>(exact);
    for (auto [slot, rounding] : emission.approximations) {
      for (plan::Requantize::Channel& channel : rounding.channels.values) channel.offset += error;
      nudged->steps[slot].action = std::move(rounding);
    }
    return prove_region(graph, region, {}, nudged, 1).verdict == prover::Proof::Proved;
  });
}

Emission proved_emission(const Source& source, const Region& region, const plan::Plan& plan,
                         Target target) {
  Emission emission = exporter::emit(source, region, plan, target);
  if (!emission.approximations.empty() &&
      !stays_within_one(source.graph(), region, plan, emission)) {
    emission = exporter::emit(source, region, plan, Target::Exact);
  }
  for (const auto& [slot, formula] : emission.formulas) {
    if (!prover::formula_holds(plan, slot, formula)) {
      throw Inexpressible{"its rounding in whole numbers is not proved"};
    }
  }
  return emission;
}

}  // namespace

RegionExport export_region(const Source& source, const ExportTrial& trial, const Region& region,
                           Target target) {
  const Graph& graph = source.graph();
  const Node& last = graph.producer(region.output);
  if (exporter::is_portable_integer_product(source, last)) return {.method = "unchanged"};
  if (is_float(graph.values[region.output].type)) {
    throw Inexpressible{"its output is a float, which integer operators cannot make"};
  }
  require_constant_parameters(graph, region);
  require_integer_inputs(graph, region);

  const PlanPointer plan = proved_plan(graph, region);
  Emission emission = proved_emission(source, region, *plan, target);
  const int64_t bound = emission.approximations.empty() ? 0 : 1;
  if (auto excess = trial.excess(region, *plan, emission.fragment, bound))
    return {.excess = std::move(excess)};
  if (bound == 0) {
    const RegionResult facts = describe_region(source.model, graph, region, {plan});
    return {std::move(emission.fragment), 0, facts.method, facts.table_entries};
  }
  if (exporter::is_portable_qlinear_product(source, last)) return {std::nullopt, 1, "unchanged"};
  return {std::move(emission.fragment), 1, "qlinear"};
}

}  // namespace exactq
