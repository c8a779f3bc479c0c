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

// A sum along a symbolic axis has a range that grows with it. Indices need no bound but int64's.
bool same_ranges(const plan::Plan& a, const plan::Plan& b) {
  return std::ranges::equal(a.steps, b.steps, [](const plan::Step& x, const plan::Step& y) {
    const auto* apply = std::get_if<plan::Apply>(&x.action);
    return x.range == y.range || (apply != nullptr && std::holds_alternative<op::TopK>(apply->op));
  });
}

void require_all_sizes(const SizeProbes& probes, const Region& region, const plan::Plan& plan,
                       const exporter::Fragment& fragment, Target target) {
  bool holds = probes.covers_all_sizes && !probes.sources[0].hides_a_node(region);
  if (holds && probes.sources.size() > 1) {
    const Source& other = probes.sources[1];
    const PlanPointer other_plan = proved_plan(other.graph(), region);
    holds =
        same_ranges(plan, *other_plan) &&
        same_computation(fragment, proved_emission(other, region, *other_plan, target).fragment);
  }
  if (!holds) throw Inexpressible{exporter::kDependsOnSizes};
}

}  // namespace

RegionExport export_region(const SizeProbes& probes, const Region& region, Target target) {
  const Source& source = probes.sources[0];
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
  require_all_sizes(probes, region, *plan, emission.fragment, target);
  if (emission.approximations.empty()) {
    const RegionResult facts = describe_region(source.model, graph, region, {plan});
    return {std::move(emission.fragment), 0, facts.method, facts.table_entries};
  }
  if (exporter::is_portable_qlinear_product(source, last)) return {std::nullopt, 1, "unchanged"};
  return {std::move(emission.fragment), 1, "qlinear"};
}

}  // namespace exactq
