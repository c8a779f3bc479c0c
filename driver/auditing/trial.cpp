#include "driver/auditing/trial.hpp"

#include <cmath>

#include "driver/samples.hpp"
#include "graph/error.hpp"
#include "graph/ulp.hpp"
#include "oracle/oracle.hpp"
#include "prover/arithmetic/extract.hpp"
#include "prover/audit/stimulus.hpp"

namespace exactq {
namespace {

constexpr int64_t kSumsCompared = 64;

std::vector<ValueId> varying_inputs(const prover::Site& site) {
  std::vector<ValueId> inputs = site.region.inputs;
  std::erase_if(inputs, [&](ValueId id) { return bool{site.value(id).constant}; });
  return inputs;
}

std::vector<Tensors> inputs_to_try(const prover::Site& site, const StatedMove& move) {
  Sampler sampler(site.graph, 0);
  std::vector<Tensors> sets = move.witnesses;
  const auto add = [&](Spread spread) -> Tensors& {
    Tensors& set = sets.emplace_back(site.region.inputs.back() + 1);
    for (const ValueId id : site.region.inputs)
      set[id] = site.value(id).constant ? site.value(id).constant : sampler.sample(id, spread);
    return set;
  };
  add(Spread::Typical);
  add(Spread::Edges);
  for (const auto& [node, most] : move.sums) {
    const prover::ProductSurvey survey(site, node);
    aim_at_ties(site, survey, nullptr, sampler.random(), add(Spread::Typical));
    for (int done = 0; done < 2;)
      done += aim_at_saturation(site, survey, done, sampler.random(), add(Spread::Edges));
  }
  return sets;
}

// Some elements of a product with its bias, rounded to float64.
std::vector<double> sums_at(const prover::Site& site, size_t ordinal, const Tensors& inputs) {
  const ValueId sum = product_at(site, product_nodes(site).at(ordinal)).sum;
  prover::Extract copy({site.graph, site.region, inputs});
  const Shape& shape = site.value(sum).shape;
  const ValueId rounded =
      copy.graph.add_node({op::Round{}, {copy.own(sum)}}, {"", DataType::Float64, shape});
  copy.tensors.emplace_back();
  const int64_t count = std::min(element_count(shape), kSumsCompared);
  std::vector<int64_t> indices(count);
  for (int64_t i = 0; i < count; ++i) indices[i] = i * element_count(shape) / count;
  return oracle::evaluate_elements(copy.graph, region_of(copy.graph, rounded), copy.tensors,
                                   indices)
      .reals();
}

bool sums_are_within(const prover::Site& before, const Tensors& old_inputs,
                     const prover::Site& after, const Tensors& new_inputs, NodeId node,
                     double most) {
  const std::vector<NodeId> products = product_nodes(before);
  const size_t ordinal = std::ranges::find(products, node) - products.begin();
  return std::ranges::equal(sums_at(before, ordinal, old_inputs),
                            sums_at(after, ordinal, new_inputs), [&](double a, double b) {
                              return std::fabs(a - b) <=
                                     most + (std::fabs(a) + std::fabs(b)) * 0x1p-52;
                            });
}

}  // namespace

bool holds_when_run(const prover::Site& before, const prover::Site& after, const StatedMove& move) {
  const std::vector<ValueId> old_ids = varying_inputs(before);
  const std::vector<ValueId> new_ids = varying_inputs(after);
  const auto is_alike = [&](ValueId a, ValueId b) {
    return before.value(a).type == after.value(b).type &&
           before.value(a).shape == after.value(b).shape;
  };
  if (!std::ranges::equal(old_ids, new_ids, is_alike) ||
      !is_alike(before.region.output, after.region.output) ||
      product_nodes(before).size() != product_nodes(after).size())
    return false;
  for (const Tensors& old_inputs : inputs_to_try(before, move)) {
    Tensors new_inputs(after.region.inputs.back() + 1);
    for (size_t i = 0; i < old_ids.size(); ++i) new_inputs[new_ids[i]] = old_inputs[old_ids[i]];
    try {
      for (const auto& [node, most] : move.sums) {
        if (!sums_are_within(before, old_inputs, after, new_inputs, node, most)) return false;
      }
      if (move.ulp && difference_between(oracle::evaluate(before.graph, before.region, old_inputs),
                                         oracle::evaluate(after.graph, after.region, new_inputs))
                              .max_ulp > *move.ulp)
        return false;
    } catch (const NoMeaning&) {
      continue;  // The output has nothing to compare on this input.
    } catch (const Undecided&) {
      continue;
    } catch (const prover::NotKnown&) {
      return false;
    }
  }
  return true;
}

}  // namespace exactq
