#include "driver/check_pair.hpp"

#include <fmt/format.h>

#include <atomic>
#include <numeric>

#include "driver/describe.hpp"
#include "driver/diagnosis.hpp"
#include "driver/exporting/size_probes.hpp"
#include "driver/inputs.hpp"
#include "driver/pairs/parameters.hpp"
#include "driver/pairs/witness.hpp"
#include "driver/threads.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

namespace pairing = prover::pairing;
using pairing::Pair;

// For each of `ports`, the place of its like among `others`: by name if all are there, else by
// order.
std::vector<size_t> places_of(const std::vector<Port>& ports, const std::vector<Port>& others,
                              std::string_view what) {
  std::vector<size_t> places;
  for (const Port& port : ports)
    places.push_back(std::ranges::find(others, port.name, &Port::name) - others.begin());
  if (std::ranges::count(places, others.size()) == 0) return places;
  if (ports.size() != others.size())
    throw BadInput("the two models do not have the same {}s", what);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

template <class T>
std::vector<T> picked(const std::vector<T>& all, const std::vector<size_t>& places) {
  std::vector<T> result;
  for (const size_t place : places) result.push_back(all[place]);
  return result;
}

void require_alike(const Value& own, const Value& other, std::string_view what) {
  if (own.type == other.type && own.shape == other.shape) return;
  throw BadInput("{} {} is {}{} in the original, but {}{} in the lowered model", what, own.name,
                 name_of(own.type), to_string(own.shape), name_of(other.type),
                 to_string(other.shape));
}

// Plans state a region in few kinds of step. Nothing rests on one that is not proved exact.
pairing::Plans proved_plans(const Program& program, const Progress& progress) {
  const Graph& graph = program.graph();
  const std::vector<Region>& regions = program.regions();
  std::vector<std::shared_ptr<const plan::Plan>> plans(regions.size());
  std::atomic<size_t> done = 0;
  for_each_index(regions.size(), [&](size_t i) {
    const Region& region = regions[i];
    progress("reading regions", done++, regions.size());
    if (region.nodes.size() == 1 || is_float(graph.values[region.output].type) ||
        !rewriter::parameters_of(graph, region).empty())
      return;
    const auto plan = lower_region(graph, region, {}, rewriter::Goal::IntegersOnly).plan;
    if (plan && prove_region(graph, region, {}, plan).verdict == prover::Proof::Proved)
      plans[i] = plan;
  });
  pairing::Plans by_output;
  for (size_t i = 0; i < regions.size(); ++i) by_output[regions[i].output] = plans[i];
  return by_output;
}

class PairChecker {
 public:
  PairChecker(const Model& original, const Model& lowered, std::vector<InputFacts> given,
              const PairOptions& options)
      : options_(options),
        given_(std::move(given)),
        input_order_(places_of(lowered.inputs, original.inputs, "input")),
        original_{original, {original, given_}},
        lowered_{lowered, {lowered, picked(given_, input_order_)}},
        result_{.model = original.source, .subject = lowered.source, .max_ulp = options.max_ulp} {}

  Check run() && {
    const pairing::Pairing pairs = pair_up();
    run_sample(pairs);
    const pairing::Trials trials(pairs, {original_.graph(), original_.sample},
                                 {lowered_.graph(), lowered_.sample});
    for (size_t i = 0; i < pairs.pairs.size(); ++i) {
      options_.progress("running regions", i, pairs.pairs.size());
      judge(pairs.pairs[i], trials);
    }
    sort_worst_first(result_.findings);
    save_witnesses();
    sum_up();
    return std::move(result_);
  }

 private:
  pairing::Pairing pair_up() const {
    const Graph& own = original_.graph();
    const Graph& other = lowered_.graph();
    const std::vector<size_t> output_order =
        places_of(original_.model.outputs, lowered_.model.outputs, "output");
    pairing::Subject first{own, {}, picked(own.inputs, input_order_), own.outputs};
    pairing::Subject second{other, {}, other.inputs, picked(other.outputs, output_order)};
    if (own.inputs.size() != other.inputs.size())
      throw BadInput("the two models do not have the same inputs");
    for (size_t i = 0; i < own.inputs.size(); ++i)
      require_alike(own.values[first.inputs[i]], other.values[second.inputs[i]], "input");
    for (size_t i = 0; i < own.outputs.size(); ++i)
      require_alike(own.values[first.outputs[i]], other.values[second.outputs[i]], "output");
    first.plans = proved_plans(original_.program, options_.progress);
    second.plans = proved_plans(lowered_.program, options_.progress);
    options_.progress("pairing and proving", 0, 1);
    std::optional<pairing::Trials> trials;  // Most models need none.
    const auto agrees = [&](const pairing::Pairing& so_far, const Pair& pair) {
      if (!trials)
        trials.emplace(so_far, pairing::Run{own, sample_of_original()}, pairing::Run{other});
      try {
        const pairing::Trial trial = trials->on_sample(pair);
        return observed_error(trial.exact, trial.actual).max_ulp <= pair.allowed;
      } catch (const NoMeaning&) {
        return false;
      }
    };
    return pairing::pair_up(first, second, options_.max_ulp, agrees);
  }

  Tensors sample_of_original() const {
    Tensors sample;
    with_valid_inputs(original_.graph(), given_, options_.inputs.seed,
                      [&](const std::vector<Tensor>& inputs) {
                        sample = original_.program.run_oracle_keeping_all(inputs);
                      });
    return sample;
  }

  void run_sample(const pairing::Pairing& pairs) {
    options_.progress("running the oracle", 0, 1);
    // A lowering may have many wide tensors inside each region, which are not worth their memory.
    std::vector<ValueId> paired;
    for (const Pair& pair : pairs.pairs) {
      paired.push_back(pair.foreign.output);
      for (const pairing::Link& link : pair.foreign.inputs) paired.push_back(link.value);
    }
    with_valid_inputs(
        original_.graph(), given_, options_.inputs.seed, [&](const std::vector<Tensor>& inputs) {
          original_.sample = original_.program.run_oracle_keeping_all(inputs);
          lowered_.sample =
              lowered_.program.run_oracle_keeping(paired, picked(inputs, input_order_));
        });
  }

  std::string name_of_output(const Pair& pair) const {
    return name_of(original_.graph(), pair.original.output);
  }

  // Whether the pair's codes, or those of its inputs, mean other numbers in the lowered model.
  bool note_parameters(const Pair& pair) {
    if (const auto difference = parameters_.compare(pair)) {
      result_.findings.push_back({Finding::Parameters, name_of_output(pair), difference->detail});
      if (difference->is_consistent) {
        requantized_.insert(pair.leaf);
        return true;
      }
    }
    return std::ranges::any_of(pair.original.inputs, [&](const pairing::Link& link) {
      return requantized_.contains(link.leaf);
    });
  }

  void judge(const Pair& pair, const pairing::Trials& trials) {
    const pairing::Trial sample = trials.on_sample(pair);
    CheckedRegion judged{
        .counterpart = name_of(lowered_.graph(), pair.foreign.output),
        .local = observed_error(sample.exact, sample.actual),
        .drift = observed_error(original_.sample[pair.original.output], trials.drifted(pair))};
    const bool is_requantized = note_parameters(pair);
    if (pair.distance.bound) {
      judged.verdict = Verdict::Proved;
      judged.bound_ulp = pair.distance.bound;
    } else if (is_requantized) {
      judged.reason = "its input or output is quantized differently";
    } else if (const std::optional<pairing::Trial> witness = trials.find_witness(pair)) {
      refute(pair, sample, *witness, judged);
    } else {
      judged.reason =
          pair.nudges.empty()
              ? "the lowered model has no counterpart to a Q above it"
              : pair.distance.doubt + ", but no input was found that shows too large a difference";
      judged.cause = cause_of(pair, sample);
    }
    if (pair.needs_nudges) {
      result_.notes.push_back(fmt::format(
          "The bound of {} allows {} ULP at {} before it, which the lowered model does not have.",
          name_of_output(pair), pair.allowed, pair.fused.size() == 1 ? "the Q" : "each Q"));
    }
    record(pair, judged);
  }

  std::string cause_of(const Pair& pair, const pairing::Trial& trial) const {
    if (pair.original.regions.empty()) return "";
    return name_cause(original_.graph(), pair.original.regions.back(),
                      pairing::tensors_of(trial.original), trial.exact, trial.actual);
  }

  void refute(const Pair& pair, const pairing::Trial& sample, const pairing::Trial& witness,
              CheckedRegion& judged) {
    const ObservedError on_witness = observed_error(witness.exact, witness.actual);
    judged.verdict = Verdict::Refuted;
    judged.reason = fmt::format("element {} is {:.9g} where it should be {:.9g}",
                                to_string(coordinates_of(witness.element, witness.exact.shape())),
                                witness.actual.real_at(witness.element),
                                witness.exact.real_at(witness.element));
    judged.cause = cause_of(pair, witness);
    if (judged.cause.empty() && sample.actual != witness.actual)
      judged.cause = cause_of(pair, sample);
    result_.findings.push_back(
        {Finding::WrongValue, name_of_output(pair), judged.reason, on_witness, judged.cause});
    if (!options_.witness.empty())
      witnesses_[name_of_output(pair)] =
          make_witness(original_, lowered_, input_order_, pair, witness);
  }

  // The regions above the last have no counterpart of their own, and stand or fall with it.
  void record(const Pair& pair, const CheckedRegion& judged) {
    for (const Region& region : pair.original.regions) {
      if (region.output == pair.original.output) continue;
      CheckedRegion inner{.verdict = judged.verdict == Verdict::Proved ? Verdict::Proved
                                                                       : Verdict::Undecided};
      if (inner.verdict == Verdict::Proved) {
        inner.counterpart = judged.counterpart;
        inner.bound_ulp =
            std::ranges::count(pair.fused, region.output) != 0 ? pair.allowed : *judged.bound_ulp;
      } else {
        inner.reason = fmt::format("it has no counterpart, and is judged as a part of {}",
                                   name_of_output(pair));
      }
      keep_gravest(region.output, inner);
    }
    keep_gravest(pair.original.output, judged);
  }

  void keep_gravest(ValueId output, const CheckedRegion& judged) {
    const auto gravity = [](const CheckedRegion& each) {
      return std::tuple(each.verdict == Verdict::Refuted, each.verdict == Verdict::Undecided,
                        each.local.has_value(), each.bound_ulp);
    };
    CheckedRegion& kept = judged_.try_emplace(output, judged).first->second;
    if (gravity(judged) > gravity(kept)) kept = judged;
  }

  void save_witnesses() {
    int saved = 0;
    for (Finding& finding : result_.findings) {
      if (finding.kind != Finding::WrongValue || options_.witness.empty()) continue;
      const std::filesystem::path folder =
          ++saved == 1 ? options_.witness : options_.witness / fmt::format("finding_{}", saved);
      witnesses_.at(finding.tensor).save(folder);
      finding.witness = folders_[finding.tensor] = folder.string();
    }
  }

  void list_regions() {
    const Graph& graph = original_.graph();
    for (auto& [output, judged] : judged_) {
      const Region region =
          graph.values[output].producer == kNone ? Region{output} : region_of(graph, output);
      // Plain operators between the regions are listed only if something is wrong with them.
      if (judged.verdict == Verdict::Proved && !is_quantized(graph, region) &&
          judged.bound_ulp == 0)
        continue;
      RegionResult described = describe_region(original_.model, graph, region, {});
      judged.output = described.output;
      judged.nodes = std::move(described.nodes);
      judged.operators = std::move(described.operators);
      judged.witness = folders_[judged.output];
      result_.regions.push_back(std::move(judged));
    }
  }

  void note_what_is_fixed() {
    for (int i = 0; i < std::ssize(given_); ++i) {
      const Port& port = original_.model.inputs[i];
      const auto in_lowered =
          static_cast<int>(std::ranges::find(input_order_, i) - input_order_.begin());
      if (original_.program.pins(i) || lowered_.program.pins(in_lowered)) {
        result_.notes.push_back(fmt::format(
            "Input {} decides a shape, and was checked at the given value alone.", port.name));
      } else if (has_symbolic_size(port)) {
        result_.notes.push_back(
            fmt::format("Input {} was checked at the shape {} alone; --shape chooses another.",
                        port.name, to_string(given_[i].shape)));
      }
    }
  }

  void sum_up() {
    list_regions();
    const auto count = [&](Verdict verdict) {
      return std::ranges::count(result_.regions, verdict, &CheckedRegion::verdict);
    };
    const bool holds = count(Verdict::Undecided) == 0 && result_.findings.empty();
    result_.verdict = count(Verdict::Refuted) > 0 ? Verdict::Refuted
                      : holds                     ? Verdict::Proved
                                                  : Verdict::Undecided;
    int64_t widest = 0;
    for (const CheckedRegion& region : result_.regions)
      widest = std::max(widest, region.bound_ulp.value_or(0));
    result_.notes.push_back(
        result_.regions.empty()
            ? "There is no quantized region. The plain operators are proved equal for all inputs."
            : fmt::format(
                  "Regions proved for all inputs: {} of {}{}.", count(Verdict::Proved),
                  result_.regions.size(),
                  count(Verdict::Proved) == 0 ? "" : fmt::format(", within {} ULP", widest)));
    note_what_is_fixed();
    if (widest > 0)
      result_.notes.emplace_back(
          "Each bound is for one region on equal inputs. An error can grow in later regions.");
  }

  const PairOptions& options_;
  const std::vector<InputFacts> given_;
  const std::vector<size_t> input_order_;
  CheckedModel original_;
  CheckedModel lowered_;
  const ParameterComparison parameters_{original_.graph(), lowered_.graph()};
  std::set<prover::Slot> requantized_;
  std::map<ValueId, CheckedRegion> judged_;
  std::map<std::string, PairWitness> witnesses_;  // By the region's output, as are the next.
  std::map<std::string, std::string> folders_;
  Check result_;
};

}  // namespace

Check check_pair(const Model& original, const Model& lowered, const PairOptions& options) {
  const DefaultArithmetic arithmetic;
  if (!options.witness.empty()) {
    check_output_files({options.witness / "model.onnx", options.witness / "lowered/model.onnx"},
                       {original.source, lowered.source});
  }
  return PairChecker(original, lowered, read_inputs(original, options.inputs), options).run();
}

Check check_pair(const Model& original, const Model& lowered, const std::vector<Tensor>& inputs,
                 const PairOptions& options) {
  const DefaultArithmetic arithmetic;
  return PairChecker(original, lowered, facts_of(inputs), options).run();
}

}  // namespace exactq
