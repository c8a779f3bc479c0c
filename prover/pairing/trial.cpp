#include "prover/pairing/trial.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "graph/error.hpp"
#include "graph/ulp.hpp"
#include "oracle/oracle.hpp"
#include "prover/pairing/steering.hpp"

namespace exactq::prover::pairing {
namespace {

constexpr int64_t kRandomElements = int64_t{1} << 18;
constexpr Range kRandomTries{3, 96};
// A runtime's own rounding could hide a difference that is only just too large.
constexpr int64_t kClearMargin = 2;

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

void note_excess(Trial& trial, const std::vector<Tensor>& possible) {
  const double allowance = is_float(trial.exact.type()) ? float_allowance(trial.exact) : 0;
  for (int64_t i = 0; i < trial.exact.size(); ++i) {
    Range gaps{INT64_MAX, -INT64_MAX};
    for (const Tensor& each : possible) {
      const int64_t gap = std::max(ulp_distance(each, trial.actual, i), -INT64_MAX);
      gaps = {std::min(gaps.low, gap), std::max(gaps.high, gap)};
    }
    const int64_t excess = std::max(gaps.low, -gaps.high);
    if (excess <= trial.excess ||
        (allowance > 0 && std::fabs(trial.actual.real_at(i) - trial.exact.real_at(i)) <= allowance))
      continue;
    trial.element = i;
    trial.excess = excess;
  }
}

std::set<Slot> leaves_of(const Part& part) {
  std::set<Slot> leaves;
  for (const Link& link : part.inputs) leaves.insert(link.leaf);
  return leaves;
}

// Whether the foreign part has all that it needs to work out again, unrounded, a leaf that it
// lacks.
bool may_recompute(const Pairing& pairing, const std::set<Slot>& own,
                   const std::set<Slot>& foreign) {
  return std::ranges::any_of(pairing.pairs, [&](const Pair& above) {
    return own.contains(above.leaf) && !foreign.contains(above.leaf) &&
           std::ranges::includes(foreign, leaves_of(above.original));
  });
}

// Over the whole range, at its ends, or near the sample, where fewer sums saturate.
Tensor random_codes(const Tensor& sample, Range range, int attempt, std::mt19937_64& random) {
  std::vector<int64_t> values = sample.integers();
  const int64_t middle =
      std::reduce(values.begin(), values.end()) / std::max<int64_t>(sample.size(), 1);
  for (int64_t& value : values) {
    const int64_t any = std::uniform_int_distribution(range.low, range.high)(random);
    const int64_t end = any % 2 == 0 ? range.low : range.high;
    value = attempt % 3 == 0 ? any : attempt % 3 == 1 ? end : random() % 4 == 0 ? end : middle;
  }
  return Tensor::of_integers(sample.type(), sample.shape(), values);
}

// Larger, and of either sign, so that the codes made of them reach their ends.
Tensor magnified(const Tensor& sample, int attempt) {
  const auto factor = static_cast<float>(std::pow(-4, 1 + attempt % 3));
  Tensor floats = sample.clone();
  for (float& value : floats.elements<float>()) value *= factor;
  return floats;
}

}  // namespace

Tensors tensors_of(const PartValues& values) {
  Tensors tensors(values.rbegin()->first + 1);
  for (const auto& [id, tensor] : values) tensors[id] = tensor;
  return tensors;
}

Trials::Trials(const Pairing& pairing, Run original, Run foreign)
    : pairing_(pairing),
      original_(std::move(original)),
      foreign_(std::move(foreign)),
      scratch_(std::max(original_.graph.values.size(), foreign_.graph.values.size())) {}

LeafValues Trials::sample_for(const Pair& pair) const {
  LeafValues sample;
  for (const Part* part : {&pair.original, &pair.foreign}) {
    for (const Slot leaf : leaves_of(*part)) {
      if (sample.contains(leaf)) continue;
      const Link& source = pairing_.leaves.at(leaf);
      sample[leaf] = gathered(original_.tensors[source.value], inverted(source.order),
                              pairing_.algebra[leaf].shape);
    }
  }
  return sample;
}

Tensor Trials::as_original(const Pair& pair, const Tensor& foreign) const {
  const Value& output = original_.graph.values[pair.original.output];
  return shifted(gathered(foreign, pair.order, output.shape), -pair.shift, output.type);
}

PartValues Trials::run_part(const Run& run, const Part& part, const LeafValues& leaves,
                            const std::map<ValueId, int64_t>& nudges) const {
  PartValues values{{part.output, run.graph.values[part.output].constant}};
  bool is_known = nudges.empty() && !run.tensors.empty();
  for (const Link& link : part.inputs) {
    const Value& value = run.graph.values[link.value];
    values[link.value] =
        shifted(gathered(leaves.at(link.leaf), link.order, value.shape), link.offset, value.type);
    is_known = is_known && values[link.value] == run.tensors[link.value];
  }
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
  return values;
}

Trial Trials::run(const Pair& pair, const LeafValues& leaves) const {
  Trial trial{run_part(original_, pair.original, leaves), run_part(foreign_, pair.foreign, leaves)};
  trial.exact = trial.original[pair.original.output];
  trial.actual = as_original(pair, trial.foreign[pair.foreign.output]);
  if (pair.distance.bound || pair.nudges.empty()) return trial;
  std::vector<Tensor> possible{trial.exact};
  for (const auto& nudges : pair.nudges) {
    if (!nudges.empty())
      possible.push_back(run_part(original_, pair.original, leaves, nudges)[pair.original.output]);
  }
  note_excess(trial, possible);
  return trial;
}

std::optional<Trial> Trials::find_witness(const Pair& pair) const {
  const std::set<Slot> own = leaves_of(pair.original);
  const std::set<Slot> other = leaves_of(pair.foreign);
  if (pair.nudges.empty() || may_recompute(pairing_, own, other)) return std::nullopt;
  std::optional<Trial> worst;
  const auto is_clear_on = [&](const LeafValues& leaves) {
    try {
      Trial trial = run(pair, leaves);
      if (trial.excess > (worst ? worst->excess : pair.allowed)) worst = std::move(trial);
    } catch (const NoMeaning&) {
      return false;  // Such an input is no witness.
    }
    return worst && worst->excess - pair.allowed >= kClearMargin;
  };
  // One of two different leaves may follow from the other, which only a model's own run respects.
  const auto is_model_input = [&](Slot leaf) {
    return original_.graph.values[pairing_.leaves.at(leaf).value].producer == kNone;
  };
  const bool are_free = std::ranges::includes(own, other) &&
                        (own == other || std::ranges::all_of(own, is_model_input));
  const LeafValues sample = sample_for(pair);
  if (is_clear_on(sample) || !are_free) return worst;
  for (const Suspect& suspect : pair.distance.suspects) {
    if (is_clear_on(steered(pairing_.algebra, suspect, sample))) return worst;
  }

  const bool is_sole_float_to_codes = own.size() == 1 &&
                                      sample.at(*own.begin()).type() == DataType::Float32 &&
                                      is_code(original_.graph.values[pair.original.output].type);
  std::mt19937_64 random;
  const int64_t elements = element_count(original_.graph.values[pair.original.output].shape);
  const int64_t tries =
      std::clamp(kRandomElements / (elements + 1), kRandomTries.low, kRandomTries.high);
  for (int attempt = 0; attempt < tries; ++attempt) {
    LeafValues leaves = sample;
    for (const Link& link : pair.original.inputs) {
      if (const std::optional<Range> range = range_of_codes(pairing_.algebra, link.leaf, sample)) {
        leaves[link.leaf] = random_codes(sample.at(link.leaf), *range, attempt, random);
      } else if (is_sole_float_to_codes) {
        leaves[link.leaf] = magnified(sample.at(link.leaf), attempt);
      }
    }
    if (is_clear_on(leaves)) break;
  }
  return worst;
}

}  // namespace exactq::prover::pairing
