#include "prover/pairing/trial.hpp"

#include <cmath>

#include "graph/error.hpp"
#include "graph/ulp.hpp"
#include "oracle/oracle.hpp"
#include "prover/pairing/steering.hpp"

namespace exactq::prover::pairing {
namespace {

// Saturates.
Tensor shifted(const Tensor& tensor, int64_t amount, DataType type) {
  if (amount == 0 && type == tensor.type()) return tensor;
  std::vector<int64_t> values = tensor.integers();
  const Range range = range_of(type);
  for (int64_t& value : values) value = std::clamp(value + amount, range.low, range.high);
  return Tensor::of_integers(type, tensor.shape(), values);
}

// Cancellation can put a correct float evaluation many ULP off, but not this far.
double float_allowance(const Tensor& exact) {
  double largest = 0;
  for (const double value : exact.reals())
    largest = std::isfinite(value) ? std::max(largest, std::fabs(value)) : largest;
  return std::ldexp(largest, -format_of(exact.type()).precision / 2);
}

void compare_results(const Pair& pair, Trial& trial) {
  trial.exact = trial.original[pair.original.output];
  trial.actual =
      shifted(gathered(trial.foreign[pair.foreign.output], pair.order, trial.exact.shape()),
              -pair.shift, trial.exact.type());
  trial.gap = difference_between(trial.exact, trial.actual).max_ulp;
}

// Notes the element that lies farthest outside the possible results. Returns the widest gap, with
// no regard to the allowance or to where a fusion lies.
int64_t note_excess(Trial& trial, const std::vector<Tensor>& possible, double allowance,
                    Pair::Fusion fusion) {
  int64_t widest = 0;
  for (int64_t i = 0; i < trial.exact.size(); ++i) {
    Range gaps{INT64_MAX, -INT64_MAX};
    for (const Tensor& each : possible) {
      const int64_t gap = ulp_distance(each, trial.actual, i);
      gaps = {std::min(gaps.low, gap), std::max(gaps.high, gap)};
    }
    int64_t excess = std::max(gaps.low, -gaps.high);
    widest = std::max(widest, excess);
    if (excess > 0 && fusion == Pair::WithinItsWidth) excess -= gaps.high - gaps.low;
    if (excess <= trial.excess ||
        (allowance > 0 && std::fabs(trial.actual.real_at(i) - trial.exact.real_at(i)) <= allowance))
      continue;
    trial.element = i;
    trial.excess = excess;
  }
  return widest;
}

}  // namespace

Tensors tensors_of(const PartValues& values) {
  Tensors tensors(values.rbegin()->first + 1);
  for (const auto& [id, tensor] : values) tensors[id] = tensor;
  return tensors;
}

PartValues inputs_of(const Graph& graph, const Part& part, const LeafValues& leaves) {
  PartValues values{{part.output, graph.values[part.output].constant}};
  for (const Link& link : part.inputs) {
    const Value& value = graph.values[link.value];
    values[link.value] =
        shifted(gathered(leaves.at(link.leaf), link.order, value.shape), link.offset, value.type);
  }
  return values;
}

Tensor leaf_of(const Link& link, const Tensor& tensor, DataType type, const Shape& shape) {
  return shifted(gathered(tensor, inverted(link.order), shape), -link.offset, type);
}

Trials::Trials(const Pairing& pairing, Run original, Run foreign)
    : pairing_(pairing),
      original_(std::move(original)),
      foreign_(std::move(foreign)),
      scratch_(std::max(original_.graph.values.size(), foreign_.graph.values.size())) {}

LeafValues Trials::leaves_in(const Pair& pair, const Tensors& run) const {
  LeafValues leaves;
  for (const Part* part : {&pair.original, &pair.foreign}) {
    for (const Link& link : part->inputs) {
      if (leaves.contains(link.leaf)) continue;
      const Link& source = pairing_.leaves.at(link.leaf);
      const Tensor& tensor = run[source.value];
      leaves[link.leaf] = leaf_of(source, tensor, tensor.type(), pairing_.algebra[link.leaf].shape);
    }
  }
  return leaves;
}

void Trials::clamp_to_links(const Pair& pair, LeafValues& leaves) const {
  for (const auto& [run, part] :
       {std::pair(&original_, &pair.original), std::pair(&foreign_, &pair.foreign)}) {
    for (const Link& link : part->inputs) {
      const std::optional<Range> bounds = range_of_codes(pairing_.algebra, link.leaf, leaves);
      if (!bounds) continue;
      const Range held = range_of(run->graph.values[link.value].type);
      const int64_t low = std::max(bounds->low + link.offset, held.low) - link.offset;
      const int64_t high = std::min(bounds->high + link.offset, held.high) - link.offset;
      Tensor& codes = leaves[link.leaf];
      if (Range{low, high}.contains(range_of(codes.type()))) continue;
      std::vector<int64_t> values = codes.integers();
      for (int64_t& value : values) value = std::min(std::max(value, low), high);
      codes = Tensor::of_integers(codes.type(), codes.shape(), values);
    }
  }
}

void Trials::run_part(const Run& run, const Part& part, PartValues& values,
                      const std::map<ValueId, int64_t>& nudges) const {
  const bool is_known =
      nudges.empty() && run.is_whole && std::ranges::all_of(part.inputs, [&](const Link& link) {
        return values[link.value] == run.tensors[link.value];
      });
  for (const Region& region : part.regions) {
    if (is_known) {
      values[region.output] = run.tensors[region.output];
      continue;
    }
    for (const ValueId id : region.inputs) scratch_[id] = values[id];
    Tensor& result = values[region.output] = oracle::evaluate(run.graph, region, scratch_);
    for (const ValueId id : region.inputs) scratch_[id] = {};
    if (nudges.contains(region.output))
      result = shifted(result, nudges.at(region.output), result.type());
  }
}

void Trials::find_excess(const Pair& pair, Trial& trial) const {
  if (trial.gap <= pair.distance.bound.value_or(pair.allowed) || pair.nudges.empty()) return;
  std::vector<Tensor> possible{trial.exact};
  for (const auto& nudges : pair.nudges) {
    if (nudges.empty()) continue;
    PartValues values = trial.original;
    run_part(original_, pair.original, values, nudges);
    possible.push_back(values[pair.original.output]);
  }
  const double allowance = is_integer(trial.exact.type()) || pair.is_discrete
                               ? 0
                               : std::max(float_allowance(trial.exact),
                                          float_allowance(original_.tensors[pair.original.output]));
  const int64_t beyond_nudges = note_excess(trial, possible, allowance, pair.fusion);
  if (pair.needs_nudges) trial.gap = beyond_nudges;
}

Trial Trials::run(const Pair& pair, LeafValues leaves) const {
  clamp_to_links(pair, leaves);
  Trial trial{inputs_of(original_.graph, pair.original, leaves),
              inputs_of(foreign_.graph, pair.foreign, leaves)};
  run_part(original_, pair.original, trial.original);
  try {
    run_part(foreign_, pair.foreign, trial.foreign);
  } catch (const NoMeaning& error) {
    trial.failure = error.what();
    trial.excess = INT64_MAX;
    return trial;
  }
  compare_results(pair, trial);
  find_excess(pair, trial);
  return trial;
}

Trial Trials::as_run(const Pair& pair) const {
  const auto values_in = [](const Run& run, const Part& part) {
    PartValues values{{part.output, run.tensors[part.output]}};
    for (const Link& link : part.inputs) values[link.value] = run.tensors[link.value];
    for (const Region& region : part.regions) values[region.output] = run.tensors[region.output];
    return values;
  };
  Trial trial{values_in(original_, pair.original), values_in(foreign_, pair.foreign)};
  compare_results(pair, trial);
  return trial;
}

}  // namespace exactq::prover::pairing
