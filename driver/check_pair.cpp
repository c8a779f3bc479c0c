#include "driver/check_pair.hpp"

#include <fmt/format.h>

#include <ranges>

#include "driver/case_folders.hpp"
#include "driver/command_paths.hpp"
#include "driver/describe.hpp"
#include "driver/diagnosis.hpp"
#include "driver/inputs.hpp"
#include "driver/pairs/cancellation.hpp"
#include "driver/pairs/confrontation.hpp"
#include "driver/pairs/dynamic_products.hpp"
#include "driver/pairs/parameters.hpp"
#include "driver/pairs/ports.hpp"
#include "driver/pairs/summary.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/error.hpp"
#include "graph/ports.hpp"
#include "graph/ulp.hpp"

namespace exactq {
namespace {

namespace pairing = prover::pairing;
using pairing::Pair;
using pairing::Trial;

struct UnlikeOutputs : BadInput {
  using BadInput::BadInput;
};

void require_alike(const Value& own, const Value& other, std::string_view what) {
  if (own.type == other.type && own.shape == other.shape) return;
  throw UnlikeOutputs("{} {} is {}{} in the original, but {}{} in the lowered model", what,
                      own.name, name_of(own.type), to_string(own.shape), name_of(other.type),
                      to_string(other.shape));
}

// In the order of the lowered model's.
std::vector<InputFacts> inputs_of_lowered(const Model& original, const Model& lowered,
                                          const std::vector<InputFacts>& given) {
  const std::vector<size_t> order = input_order_of(original, lowered);
  for (size_t i = 0; i < order.size(); ++i) {
    const Port& own = original.inputs[order[i]];
    const Port& other = lowered.inputs[i];
    if (own.type == other.type && takes_shape(other, given[order[i]].shape)) continue;
    throw BadInput("input '{}' is {}{} in the lowered model, but '{}' is {}{} in the original",
                   other.name, name_of(other.type), declared_shape(other), own.name,
                   name_of(own.type), to_string(given[order[i]].shape));
  }
  return picked(given, order);
}

class PairChecker {
 public:
  PairChecker(const Model& original, const Model& lowered, std::vector<InputFacts> given,
              const PairOptions& options)
      : options_(options),
        given_(std::move(given)),
        input_order_(input_order_of(original, lowered)),
        lowered_inputs_(inputs_of_lowered(original, lowered, given_)),
        unfused_(options.max_ulp == 0 ? std::nullopt
                                      : with_products_unfused(original, lowered, lowered_inputs_)),
        original_{original, {original, given_}},
        lowered_{unfused_ ? unfused_->model : lowered,
                 {unfused_ ? unfused_->model : lowered, lowered_inputs_}},
        result_{.model = original.source, .subject = lowered.source, .max_ulp = options.max_ulp} {}

  Check run() && {
    const auto [first, second] = subjects();
    options_.progress("running the oracle", 0, 1);
    original_.run_sample(given_, options_.inputs.seed);
    const pairing::Pairing pairs = pair_up(first, second);
    const std::string failure = run_lowered(pairs);
    const pairing::Trials trials(pairs, original_.sample, lowered_.sample);
    Confronter confronter(pairs, first.plans, trials, original_.sample, pinned_inputs(),
                          options_.inputs.seed);
    for (Pair pair : pairs.pairs) {
      options_.progress("running regions", judgements_.size(), pairs.pairs.size());
      if (!pair.distance.bound) {
        join_dynamic_parameters(original_.graph(), pair.original);
        join_dynamic_parameters(lowered_.graph(), pair.foreign);
      }
      judgements_.push_back(judge(pair, confronter.confront(pair), trials));
    }
    if (!failure.empty()) note_failure(failure);
    excuse_what_cancels(
        pairs.pairs, first.outputs, [&] { return outputs_never_differ(first, second); },
        judgements_);
    PairSummary summary(original_, result_);
    for (size_t i = 0; i < pairs.pairs.size(); ++i)
      summary.record(pairs.pairs[i], std::move(judgements_[i]));
    describe_scope();
    summary.conclude(options_.witness);
    return std::move(result_);
  }

 private:
  std::pair<pairing::Subject, pairing::Subject> subjects() const {
    const Graph& own = original_.graph();
    const Graph& other = lowered_.graph();
    const std::vector<ValueId> outputs =
        picked(other.outputs, places_of(original_.model.outputs, lowered_.model.outputs, "output"));
    for (size_t i = 0; i < own.outputs.size(); ++i)
      require_alike(own.values[own.outputs[i]], other.values[outputs[i]], "output");
    return {{own, original_.proved_plans(options_.progress), picked(own.inputs, input_order_),
             own.outputs},
            {other, lowered_.proved_plans(options_.progress), other.inputs, outputs}};
  }

  pairing::Pairing pair_up(const pairing::Subject& first, const pairing::Subject& second) const {
    options_.progress("pairing and proving", 0, 1);
    std::optional<pairing::Trials> trials;  // Most models need none.
    const auto agrees = [&](const pairing::Pairing& so_far, const Pair& pair) {
      if (!trials) trials.emplace(so_far, original_.sample, lowered_.sample);
      try {
        const Trial trial = trials->run(pair, trials->sample_for(pair));
        return trial.failure.empty() &&
               (pair.nudges.empty() ? trial.gap : trial.excess) <= pair.allowed;
      } catch (const Error&) {
        return false;
      }
    };
    return pairing::pair_up(first, second, options_.max_ulp, agrees);
  }

  // On the original's sample. Says why it has no meaning there, if it has none.
  std::string run_lowered(const pairing::Pairing& pairs) {
    if (!original_.sample.is_whole) return "";
    // A lowering may have many wide tensors inside each region, which are not worth their memory.
    std::vector<ValueId> paired;
    for (const Pair& pair : pairs.pairs) {
      paired.push_back(pair.foreign.output);
      for (const pairing::Link& link : pair.foreign.inputs) paired.push_back(link.value);
    }
    std::vector<Tensor> inputs;
    for (const ValueId id : picked(original_.graph().inputs, input_order_))
      inputs.push_back(original_.sample.tensors[id]);
    try {
      lowered_.sample.tensors = lowered_.program.run_oracle_keeping(paired, inputs);
      lowered_.sample.is_whole = true;
    } catch (const NoMeaning& error) {
      return error.what();
    } catch (const Undecided&) {
      return "";  // Each part is still run by itself.
    }
    return "";
  }

  // Those that decide a shape in either model.
  std::set<ValueId> pinned_inputs() const {
    std::set<ValueId> pinned;
    for (int i = 0; i < std::ssize(input_order_); ++i) {
      const auto place = static_cast<int>(input_order_[i]);
      if (original_.program.pins(place) || lowered_.program.pins(i))
        pinned.insert(original_.graph().inputs[place]);
    }
    return pinned;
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

  PairJudgement judge(const Pair& pair, Confrontation runs, const pairing::Trials& trials) {
    PairJudgement judgement{{.counterpart = name_of(lowered_.graph(), pair.foreign.output)}};
    CheckedRegion& judged = judgement.region;
    if (runs.sample) judged.local = observed_error(runs.sample->exact, runs.sample->actual);
    if (judged.local && judged.local->max_ulp > pair.allowed)
      judgement.has_same_numbers =
          hold_same_numbers(runs.sample->exact, runs.sample->actual, pair.allowed);
    if (lowered_.sample.is_whole) {
      Trial whole = trials.as_run(pair);
      judgement.is_saturated = is_saturated(whole.exact);
      judgement.stays_near =
          std::ranges::count(original_.graph().outputs, pair.original.output) != 0 &&
          stays_near(whole.exact, whole.actual);
      judged.drift = follow_whole_runs(pair, trials, std::move(whole), runs);
    }

    const bool is_requantized = note_parameters(pair);
    if (pair.distance.bound && runs.doubt.empty()) {
      judged.verdict = Verdict::Proved;
      judged.bound_ulp = std::max<int64_t>(*pair.distance.bound, lacks_a_rounding(pair) ? 1 : 0);
    } else if (is_requantized) {
      judged.reason = "its input or output is quantized differently";
    } else if (runs.witness) {
      refute(pair, runs, judgement);
    } else {
      judged.reason =
          !runs.doubt.empty() ? runs.doubt
          : pair.fusion == Pair::Anywhere
              ? "the lowered model has no counterpart to a Q above it"
              : pair.distance.doubt + ", but no input was found that shows too large a difference";
      if (runs.sample) judged.cause = cause_of(pair, *runs.sample);
    }
    return judgement;
  }

  // The drift. Until two paired tensors first differ, the whole models' runs are bound by each
  // proof too. That tests the pairing itself, which the runs of its parts take for granted.
  ObservedError follow_whole_runs(const Pair& pair, const pairing::Trials& trials, Trial whole,
                                  Confrontation& runs) {
    const ObservedError drift = observed_error(whole.exact, whole.actual);
    if (!has_drifted_ && pair.distance.bound && runs.doubt.empty()) {
      trials.find_excess(pair, whole);
      if (whole.gap > *pair.distance.bound) {
        runs.doubt = fmt::format(
            "the whole models part here by {} ULP, which is a bug in the pairing", whole.gap);
        if (pair.fusion != Pair::Anywhere && whole.excess > pair.allowed)
          runs.witness = std::move(whole);
      }
    }
    has_drifted_ = has_drifted_ || drift.differing > 0;
    return drift;
  }

  // Whether the pair's float is rounded only in the steps that stand for a fused product.
  bool lacks_a_rounding(const Pair& pair) const {
    const auto is_added = [&](ValueId id) {
      const Value& value = lowered_.graph().values[id];
      return is_float(value.type) && !unfused_->stored.contains(value.name);
    };
    return unfused_ && !pair.is_discrete &&
           (std::ranges::any_of(pair.foreign.regions, is_added, &Region::output) ||
            std::ranges::any_of(pair.foreign.inputs, is_added, &pairing::Link::value));
  }

  std::string cause_of(const Pair& pair, const Trial& trial) const {
    if (pair.original.regions.empty()) return "";
    return name_cause(original_.graph(), pair.original.regions.back(),
                      pairing::tensors_of(trial.original), trial.exact, trial.actual);
  }

  void refute(const Pair& pair, const Confrontation& runs, PairJudgement& judgement) const {
    const Trial& witness = *runs.witness;
    CheckedRegion& judged = judgement.region;
    std::optional<ObservedError> error;
    if (witness.failure.empty()) {
      error = observed_error(witness.exact, witness.actual);
      judged.reason = fmt::format("element {} is {:.9g} where it should be {:.9g}",
                                  to_string(coordinates_of(witness.element, witness.exact.shape())),
                                  witness.actual.real_at(witness.element),
                                  witness.exact.real_at(witness.element));
      judged.cause = cause_of(pair, witness);
      if (judged.cause.empty() && runs.sample && runs.sample->actual != witness.actual)
        judged.cause = cause_of(pair, *runs.sample);
    } else {
      judged.reason = fmt::format("it has no meaning where the original has: {}", witness.failure);
    }
    judged.verdict = Verdict::Refuted;
    judgement.finding = {Finding::WrongValue, name_of_output(pair), judged.reason, error,
                         judged.cause};
    if (!options_.witness.empty())
      judgement.witness = make_witness(original_, lowered_, input_order_, pair, witness);
  }

  // A step of error in one region can take the meaning from a later one, though each is proved.
  void note_failure(const std::string& failure) {
    const auto is_proved = [](const PairJudgement& each) {
      return each.region.verdict == Verdict::Proved;
    };
    if (!judgements_.empty() && std::ranges::all_of(judgements_, is_proved))
      judgements_.back().doubt("the whole lowered model has no meaning on the sample: " + failure);
  }

  // On probes of the models' inputs.
  bool outputs_never_differ(const pairing::Subject& first, const pairing::Subject& second) const {
    Prober prober(first.graph, options_.inputs.seed);
    const std::set<ValueId> pinned = pinned_inputs();
    for (int attempt = 1; attempt < Prober::kKinds; ++attempt) {
      std::vector<Tensor> inputs;
      for (const ValueId id : first.graph.inputs) {
        const Tensor& sample = original_.sample.tensors[id];
        inputs.push_back(pinned.contains(id) ? sample : prober.input(id, sample, attempt, 0));
      }
      try {
        const Tensors own = original_.program.run_oracle_keeping(first.outputs, inputs);
        const Tensors other =
            lowered_.program.run_oracle_keeping(second.outputs, picked(inputs, input_order_));
        if (!std::ranges::equal(first.outputs, second.outputs, [&](ValueId a, ValueId b) {
              return difference_between(own[a], other[b]).count == 0;
            }))
          return false;
      } catch (const Error&) {
        continue;  // Such an input shows nothing.
      }
    }
    return true;
  }

  void describe_scope() {
    const Graph& graph = original_.graph();
    Scope& scope = result_.scope;
    scope.sizes = sizes_in(original_.model, graph);
    if (scope.sizes.empty()) scope.sizes = sizes_in(lowered_.model, lowered_.graph());
    for (const ValueId id : pinned_inputs()) {
      scope.run_time_values.push_back(graph.values[id].name);
      result_.notes.push_back(
          fmt::format("Input {} decides a shape, and was checked at the given value alone.",
                      graph.values[id].name));
    }
    for (const std::string& note :
         {note_on_order(original_.model.inputs, lowered_.model.inputs, "input"),
          note_on_order(original_.model.outputs, lowered_.model.outputs, "output")}) {
      if (!note.empty()) result_.notes.push_back(note);
    }
    if (unfused_)
      result_.notes.emplace_back(
          "The lowered model fuses dynamically quantized products. The bounds allow 1 ULP at each "
          "float rounding that it leaves out.");
  }

  const PairOptions& options_;
  const std::vector<InputFacts> given_;
  const std::vector<size_t> input_order_;
  const std::vector<InputFacts> lowered_inputs_;
  const std::optional<Unfused> unfused_;
  CheckedModel original_;
  CheckedModel lowered_;
  const ParameterComparison parameters_{original_.graph(), lowered_.graph()};
  std::set<prover::Slot> requantized_;
  bool has_drifted_ = false;
  std::vector<PairJudgement> judgements_;  // By pair.
  Check result_;
};

// Whether an axis other than the batch leaves another remainder when it is halved.
bool differ_in_parity(const std::vector<InputFacts>& usual, const std::vector<InputFacts>& other) {
  return !std::ranges::equal(usual, other, [](const InputFacts& a, const InputFacts& b) {
    return std::ranges::equal(a.shape | std::views::drop(1), b.shape | std::views::drop(1),
                              [](int64_t x, int64_t y) { return x % 2 == y % 2; });
  });
}

}  // namespace

Check check_pair(const Model& original, const Model& lowered, const PairOptions& options) {
  const DefaultArithmetic arithmetic;
  if (!options.witness.empty()) {
    check_witness_folder(options.witness, WitnessLayout::Nested,
                         paths_in(options.inputs, {}, {original.source, lowered.source}));
  }
  const auto usual = read_shared_inputs(original, lowered, options.inputs, SizeChoice::Usual);
  Check check = PairChecker(original, lowered, usual, options).run();
  if (check.verdict != Verdict::Proved || check.scope.sizes.empty()) return check;
  // A padding or a rounding to the wrong side shows only at some remainders of a stride.
  try {
    const auto second = read_shared_inputs(original, lowered, options.inputs, SizeChoice::Other);
    if (!differ_in_parity(usual, second)) return check;
    Check other = PairChecker(original, lowered, second, options).run();
    if (other.verdict == Verdict::Refuted) return other;
  } catch (const UnlikeOutputs& error) {
    check.verdict = Verdict::Undecided;
    check.notes.push_back(fmt::format("At other sizes, {}.", error.what()));
  } catch (const Error& error) {
    check.notes.push_back(fmt::format("At other sizes they cannot be compared: {}.", error.what()));
  }
  return check;
}

Check check_pair(const Model& original, const Model& lowered, const std::vector<Tensor>& inputs,
                 const PairOptions& options) {
  const DefaultArithmetic arithmetic;
  return PairChecker(original, lowered, facts_of(inputs), options).run();
}

}  // namespace exactq
