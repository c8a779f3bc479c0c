#include <fmt/core.h>

#include "driver/program.hpp"
#include "fuzz/defined.hpp"
#include "fuzz/generators/generate.hpp"
#include "fuzz/steer.hpp"
#include "fuzz/targets/target.hpp"
#include "graph/ulp.hpp"
#include "rewriter/plan/estimate.hpp"

// The prover's soundness: a plan is damaged, and no error that is then observed may be above a
// bound that the prover gives for it.
namespace exactq::fuzz {
namespace {

using PlanPointer = std::shared_ptr<const plan::Plan>;

Rational small_amount(Choices& choose) {
  const double fraction = choose.real(-1, 1);
  return std::ldexp(fraction, static_cast<int>(2 - choose.below(30)));
}

// Every step stays within its range, so the engine can still run the plan.
void damage(Choices& choose, plan::Requantize& requantize, const std::vector<Range>& ranges) {
  plan::Requantize::Channel& channel =
      requantize.channels.values[choose.below(std::ssize(requantize.channels.values))];
  // The prover compares each threshold of a damaged channel, which takes seconds for 16 bits.
  if (channel.clamp.high - channel.clamp.low > 255 && !choose.one_in(256)) return;
  const bool estimate_alone = choose.one_in(8);
  if (estimate_alone) {
    channel.estimate.margin *= choose.real(0, 1);
    channel.estimate.offset =
        static_cast<float>(channel.estimate.offset + small_amount(choose).get_d());
    return;
  }
  if (choose.one_in(8)) {
    channel.clamp.high = std::max(channel.clamp.low, channel.clamp.high - choose.below(3));
  } else if (!channel.scales.empty() && choose.one_in(2)) {
    const int64_t term = choose.below(std::ssize(channel.scales));
    channel.scales[term] *= 1 + small_amount(choose) / 16;
  } else {
    channel.offset += small_amount(choose);
  }
  plan::fill_estimates(requantize, ranges);
}

void damage(Choices& choose, plan::Table& table) {
  table.entries = table.entries.clone();
  const int64_t size = table.entries.size();
  const int64_t index = choose.below(size);
  table.entries.set_real(index, table.entries.real_at((index + choose.between(1, 3)) % size));
}

PlanPointer damaged(Choices& choose, plan::Plan plan) {
  for (plan::Step& step : plan.steps) {
    if (choose.one_in(4)) continue;
    if (auto* table = std::get_if<plan::Table>(&step.action)) damage(choose, *table);
    if (auto* requantize = std::get_if<plan::Requantize>(&step.action)) {
      std::vector<Range> ranges;
      for (const plan::Slot operand : step.operands) ranges.push_back(plan.steps[operand].range);
      damage(choose, *requantize, ranges);
    }
  }
  return std::make_shared<plan::Plan>(std::move(plan));
}

void check_region(Choices& choose, const Sample& sample, Program& program, size_t i,
                  const Tensors& exact) {
  const Region& region = program.regions()[i];
  const PlanPointer sound = program.lowered(i, exact).plan;
  if (!sound) return;
  const PlanPointer plan = damaged(choose, *sound);
  const auto observed_ulp = [&](const Tensors& tensors) {
    Program alone(program.graph(), region, plan);
    return difference_between(program.evaluate(i, tensors),
                              alone.make_engine(best_isa())->run_stage(0, tensors))
        .max_ulp;
  };
  const int64_t allowed = choose.below(3);
  const prover::Proof proof = prove_region(program.graph(), region, exact, plan, allowed);
  if (proof.verdict != prover::Proof::Proved) return;
  std::mt19937_64 random(sample.seed);
  const int64_t worst = std::max(
      observed_ulp(exact),
      observed_ulp(steered_to_ties(program.graph(), region, *sound, exact, random).tensors));
  if (worst > proof.bound_ulp || proof.bound_ulp > allowed)
    fail(fmt::format("region {} is proved to {} ULP of {} allowed, and is off by {}", i,
                     proof.bound_ulp, allowed, worst),
         sample);
}

}  // namespace

void test_one_input(std::span<const uint8_t> bytes) {
  // The halves are apart, so that a mutation can change the damage and keep the graph.
  Choices for_graph(bytes.first(bytes.size() / 2));
  Choices for_damage(bytes.subspan(bytes.size() / 2));
  const Sample sample = generate(for_graph);
  Program program(sample.model, sample.inputs);
  if_defined([&] {
    const Tensors exact = program.run_oracle_keeping_all(sample.inputs);
    for (size_t i = 0; i < program.regions().size(); ++i)
      check_region(for_damage, sample, program, i, exact);
  });
}

}  // namespace exactq::fuzz
