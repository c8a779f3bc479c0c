#include "driver/pairs/confrontation.hpp"

#include <fmt/format.h>

#include "graph/error.hpp"
#include "graph/interruption.hpp"
#include "oracle/oracle.hpp"
#include "prover/pairing/steering.hpp"
#include "prover/ties.hpp"

namespace exactq {
namespace {

namespace pairing = prover::pairing;
using pairing::Link;
using pairing::Part;
using pairing::Trial;
using prover::Slot;

struct Effort {
  double work;
  int fewest;
  int most;

  int probes(double each) const {
    return static_cast<int>(std::clamp<double>(work / each, fewest, most));
  }
};
constexpr Effort kForProof{0x1p15, 1, 2 * Prober::kKinds};
constexpr Effort kForWitness{0x1p19, Prober::kKinds - 1, 16 * Prober::kKinds};
constexpr Effort kFromTheInputs{0x1p22, 0, Prober::kKinds};
// What depends on a huge float may need exact arithmetic, which is slow.
constexpr double kWorkOnHugeFloats = 0x1p10;
constexpr int kTies = 4;
// A runtime's own rounding could hide a difference that is only just too large.
constexpr int64_t kClearMargin = 2;

std::set<Slot> leaves_of(const Part& part) {
  std::set<Slot> leaves;
  for (const Link& link : part.inputs) leaves.insert(link.leaf);
  return leaves;
}

// Whether it rounds a float that is made of two others, where huge ones overflow or absorb.
bool combines_floats(const Graph& graph, const Part& part) {
  const auto varies = [&](ValueId id) {
    return is_float(graph.values[id].type) && !graph.values[id].constant;
  };
  return std::ranges::any_of(part.regions, [&](const Region& region) {
    return varies(region.output) && std::ranges::count_if(region.inputs, varies) > 1;
  });
}

}  // namespace

void join_dynamic_parameters(const Graph& graph, Part& part) {
  std::set<int> split;  // The model's nodes of which the part computes some outputs.
  for (const Region& region : part.regions) {
    const Node& last = graph.producer(region.output);
    const ValueId parameter = is_any_of<op::Quantize>(last.op) ? last.inputs[1] : region.output;
    if (graph.values[parameter].producer == kNone) continue;
    const Node& maker = graph.producer(parameter);
    if (is_any_of<op::DynamicParameter>(maker.op) && maker.origin == last.origin)
      split.insert(last.origin);
  }
  for (const Node& node : graph.nodes) {
    if (!split.contains(node.origin) || !is_any_of<op::DynamicParameter, op::Quantize>(node.op) ||
        std::ranges::count(part.regions, node.output, &Region::output) != 0)
      continue;
    std::erase_if(part.inputs, [&](const Link& link) { return link.value == node.output; });
    part.regions.push_back(region_of(graph, node.output));
  }
  std::ranges::sort(part.regions, {}, &Region::output);
}

// Judges each run of one pair. All the rest only chooses inputs.
class Confronter::Record {
 public:
  enum Origin : uint8_t {
    Reached,   // Some input of the model gives these leaves.
    Possible,  // Nothing is known to rule them out.
    Arbitrary,
  };

  Record(const pairing::Trials& trials, const Pair& pair, bool may_refute)
      : trials_(trials), pair_(pair), may_refute_(may_refute) {}

  // Nothing if the original has no result.
  std::optional<Trial> run(LeafValues leaves, Origin origin) {
    allow_interruption();
    try {
      Trial trial = trials_.run(pair_, std::move(leaves));
      note(trial, origin);
      return trial;
    } catch (const NoMeaning& error) {
      trouble_ = error.what();
    } catch (const Undecided& error) {
      trouble_ = error.what();
    }
    return std::nullopt;
  }

  bool is_clear() const {
    return result_.witness && result_.witness->excess - pair_.allowed >= kClearMargin;
  }

  Confrontation result() && {
    if (!has_run_) result_.doubt = fmt::format("it could not be run: {}", trouble_);
    return std::move(result_);
  }

 private:
  void note(const Trial& trial, Origin origin) {
    has_run_ = true;
    const bool has_failed = !trial.failure.empty();
    if (has_failed) {
      result_.doubt = fmt::format("the lowered model can have no meaning: {}", trial.failure);
    } else if (pair_.distance.bound && trial.gap > *pair_.distance.bound) {
      result_.doubt = fmt::format("a run was {} ULP off where the prover gave {}, which is a bug",
                                  trial.gap, *pair_.distance.bound);
    }
    // The layout of a counterpart may be a guess, so two equal tensors show nothing.
    if (!has_failed &&
        trial.original.at(pair_.original.output) == trial.foreign.at(pair_.foreign.output))
      return;
    if (may_refute_ && origin <= (has_failed ? Reached : Possible) &&
        trial.excess > (result_.witness ? result_.witness->excess : pair_.allowed))
      result_.witness = trial;
  }

  const pairing::Trials& trials_;
  const Pair& pair_;
  const bool may_refute_;
  bool has_run_ = false;
  std::string trouble_;
  Confrontation result_;
};

Confronter::Confronter(const pairing::Pairing& pairing, const pairing::Plans& plans,
                       const pairing::Trials& trials, const pairing::Run& original,
                       std::set<ValueId> pinned, uint64_t seed)
    : pairing_(pairing),
      plans_(plans),
      trials_(trials),
      original_(original),
      pinned_(std::move(pinned)),
      prober_(original.graph, seed + 1),
      scratch_(original.tensors) {}

bool Confronter::is_model_input(Slot leaf) const {
  return original_.graph.values[source_of(leaf)].producer == kNone;
}

// Whether the foreign part has all that it needs to work out again, unrounded, a leaf that it
// lacks.
bool Confronter::may_recompute(const Pair& pair) const {
  const std::set<Slot> own = leaves_of(pair.original);
  const std::set<Slot> foreign = leaves_of(pair.foreign);
  return own != foreign && std::ranges::any_of(pairing_.pairs, [&](const Pair& above) {
           return own.contains(above.leaf) && !foreign.contains(above.leaf) &&
                  std::ranges::includes(foreign, leaves_of(above.original));
         });
}

Tensor Confronter::probed_input(const Pair& pair, ValueId input, int attempt, double work) {
  const Tensor& sample = original_.tensors[input];
  if (pinned_.contains(input)) return sample;
  // Right float formulas overflow at different places, so that refutes neither.
  const bool stays_tame = !pair.distance.bound && !pair.is_discrete &&
                          (is_float(original_.graph.values[pair.original.output].type) ||
                           combines_floats(original_.graph, pair.original));
  const auto affordable =
      static_cast<int64_t>(kWorkOnHugeFloats * static_cast<double>(sample.size()) / work);
  return prober_.input(input, sample, attempt, stays_tame ? 0 : std::max<int64_t>(affordable, 4));
}

// Floats inside the model keep their values, since little is known of those that they can take.
pairing::LeafValues Confronter::probed(const Pair& pair, LeafValues leaves, int attempt,
                                       double work) {
  for (auto& [leaf, tensor] : leaves) {
    if (is_model_input(leaf)) {
      tensor = probed_input(pair, source_of(leaf), attempt, work);
    } else if (const auto range = pairing::range_of_codes(pairing_.algebra, leaf, leaves)) {
      tensor = prober_.codes(tensor, *range, attempt);
    }
  }
  if (attempt % Prober::kKinds < Prober::kKinds / 2) steer_to_ties(pair.original, leaves);
  return leaves;
}

// In each region that reads the part's inputs directly.
void Confronter::steer_to_ties(const Part& part, LeafValues& leaves) {
  for (const Region& region : part.regions) {
    const auto is_steerable = [&](ValueId id) {
      return original_.graph.values[id].constant ||
             (std::ranges::count(part.inputs, id, &Link::value) != 0 && !pinned_.contains(id));
    };
    const plan::Plan* plan = plans_.at(region.output).get();
    if (plan == nullptr || !std::ranges::all_of(region.inputs, is_steerable)) continue;
    const pairing::PartValues inputs = pairing::inputs_of(original_.graph, part, leaves);
    for (const Link& link : part.inputs) scratch_[link.value] = inputs.at(link.value).clone();
    prover::steer_to_ties(original_.graph, *plan, kTies, prober_.random(), scratch_);
    for (const Link& link : part.inputs) {
      Tensor& leaf = leaves[link.leaf];
      leaf = pairing::leaf_of(link, std::exchange(scratch_[link.value], {}), leaf.type(),
                              leaf.shape());
    }
  }
}

// Leaves that cannot be chosen freely are reached by probing the model's inputs, if those are near.
void Confronter::try_from_the_inputs(const Pair& pair, const LeafValues& sample, Record& record) {
  const Graph& graph = original_.graph;
  std::vector<ValueId> sources;
  for (const auto& [leaf, tensor] : sample) sources.push_back(source_of(leaf));
  const std::vector<Region> regions = regions_for(graph, sources);
  const double work = work_of(graph, regions) + work_of(graph, pair.original.regions);
  const int probes = kFromTheInputs.probes(work);
  for (int attempt = 1; attempt <= probes && !record.is_clear(); ++attempt) {
    Tensors run = original_.tensors;
    for (const ValueId id : graph.inputs) run[id] = probed_input(pair, id, attempt, work);
    try {
      for (const Region& region : regions)
        run[region.output] = oracle::evaluate(graph, region, run);
    } catch (const Error&) {
      continue;  // Such an input is no witness.
    }
    record.run(trials_.leaves_in(pair, run), Record::Reached);
  }
}

Confrontation Confronter::confront(const Pair& pair) {
  const bool is_proved = pair.distance.bound.has_value();
  const bool may_refute = pair.fusion != Pair::Anywhere && !may_recompute(pair);
  Record record(trials_, pair, may_refute);
  const LeafValues sample = trials_.sample_for(pair);
  std::optional<Trial> on_sample =
      record.run(sample, original_.is_whole ? Record::Reached : Record::Arbitrary);

  // One of two different leaves may follow from the other, which only a model's own run respects.
  const bool reads_inputs =
      std::ranges::all_of(sample, [&](const auto& each) { return is_model_input(each.first); });
  const Record::Origin origin = reads_inputs ? Record::Reached
                                : leaves_of(pair.original) == leaves_of(pair.foreign)
                                    ? Record::Possible
                                    : Record::Arbitrary;
  if (is_proved || (may_refute && origin != Record::Arbitrary)) {
    for (const pairing::Suspect& suspect : pair.distance.suspects) {
      if (!record.is_clear()) record.run(steered(pairing_.algebra, suspect, sample), origin);
    }
    const double work = work_of(original_.graph, pair.original.regions);
    const int wanted = (is_proved ? kForProof : kForWitness).probes(work);
    // A witness is plainer without infinities, which the first kind of probe has.
    for (int attempt = is_proved ? 0 : 1, done = 0;
         done < wanted && attempt < wanted + Prober::kKinds && !record.is_clear(); ++attempt)
      done += record.run(probed(pair, sample, attempt, work), origin) ? 1 : 0;
  }
  if (!is_proved && may_refute && !reads_inputs && !record.is_clear())
    try_from_the_inputs(pair, sample, record);

  Confrontation result = std::move(record).result();
  if (on_sample && on_sample->failure.empty()) result.sample = std::move(on_sample);
  return result;
}

}  // namespace exactq
