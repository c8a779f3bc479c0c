#include "driver/verify.hpp"

#include <algorithm>
#include <atomic>

#include "driver/audit.hpp"
#include "driver/describe.hpp"
#include "driver/inputs.hpp"
#include "driver/samples.hpp"
#include "driver/session.hpp"
#include "driver/threads.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/error.hpp"
#include "graph/ports.hpp"
#include "oracle/oracle.hpp"
#include "prover/ties.hpp"

namespace exactq {
namespace {

constexpr int kTiesPerRounding = 2;

// Such a model, as an export can be, has no Q or DQ to mark its quantized arithmetic.
bool has_only_integers(const Graph& graph) {
  return std::ranges::none_of(graph.values,
                              [](const Value& value) { return is_float(value.type); });
}

class Verifier {
 public:
  Verifier(const Model& model, const VerifyOptions& options)
      : model_(model),
        options_(options),
        given_(read_inputs(model, options.inputs)),
        program_(model, given_) {}

  Verification run() && {
    result_.model = model_.source;
    result_.inputs_given =
        std::ranges::any_of(given_, [](const InputFacts& input) { return bool{input.value}; });
    options_.progress("running the oracle", 0, 1);
    run_oracle();
    prove_regions();
    for (const Isa isa : options_.isas) {
      engines_.push_back(program_.make_engine(isa));
      result_.isas.emplace_back(name_of(isa));
      if (troubles_.empty()) test_whole_model(engines_.size() - 1);
    }
    test_regions_at_edges();
    sum_up();
    note_stale_declarations();
    result_.findings = audit(model_, graph(), exact_).findings;
    return std::move(result_);
  }

 private:
  const Graph& graph() const { return program_.graph(); }

  void run_oracle() {
    try {
      with_valid_inputs(graph(), given_, options_.inputs.seed,
                        [&](const std::vector<Tensor>& inputs) {
                          exact_ = program_.run_oracle_keeping_all(inputs);
                          inputs_ = inputs;
                        });
    } catch (const Undecided&) {
      run_oracle_around_trouble();
    }
  }

  // A sample stands in for the result of a region that the oracle cannot finish.
  void run_oracle_around_trouble() {
    Sampler sampler(graph(), options_.inputs.seed);
    inputs_ = sampled_inputs(graph(), given_, sampler, Spread::Typical);
    exact_ = initial_tensors(graph(), inputs_);
    for (size_t i = 0; i < program_.regions().size(); ++i) {
      const Region& region = program_.regions()[i];
      try {
        exact_[region.output] = oracle::evaluate(graph(), region, exact_);
      } catch (const Error& error) {
        troubles_[i] = fmt::format(
            "it has no result for the input that was tried ({}); give another with --input",
            error.what());
        exact_[region.output] = sampler.sample(region.output, Spread::Typical);
      }
    }
  }

  void prove_regions() {
    regions_.resize(program_.regions().size());
    std::atomic<size_t> done = 0;
    for_each_index(regions_.size(), [&](size_t i) {
      const Region& region = program_.regions()[i];
      const Lowered& lowered = program_.lowered(i, exact_);
      regions_[i] = describe_region(model_, graph(), region, lowered);
      try {
        if (troubles_.contains(i)) {
          regions_[i].reason = troubles_.at(i);
        } else if (lowered.plan) {
          record(prove_region(graph(), region, exact_, lowered.plan), regions_[i]);
        }
      } catch (const Undecided& limit) {
        regions_[i].reason = limit.what();
      }
      options_.progress("proving regions", ++done, regions_.size());
    });
  }

  static void record(const prover::Proof& proof, RegionResult& region) {
    region.reason = proof.reason;
    if (proof.verdict == prover::Proof::Refuted) region.verdict = Verdict::Refuted;
    if (proof.verdict != prover::Proof::Proved) return;
    region.verdict = Verdict::Proved;
    region.bound_ulp = proof.bound_ulp;
  }

  bool agrees(size_t engine, ValueId value, const Tensor& expected, const Tensor& actual) {
    const std::optional<std::string> difference = describe_difference(expected, actual);
    if (difference)
      result_.mismatches.push_back({name_of(graph(), value), result_.isas[engine], *difference});
    return !difference;
  }

  void test_whole_model(size_t index) {
    options_.progress("running the kernels", index, options_.isas.size());
    engine::Engine& engine = *engines_[index];
    const Tensors all = engine.run_keeping_all(inputs_);
    for (size_t i = 0; i < regions_.size() && index == 0; ++i) {
      regions_[i].work = {engine.work()[i].elements, engine.work()[i].by_host};
    }
    for (size_t i = 0; i < regions_.size(); ++i) {
      const ValueId output = program_.regions()[i].output;
      if (agrees(index, output, exact_[output], all[output])) continue;
      regions_[i].verdict = Verdict::Refuted;
      return;  // The later regions had wrong inputs.
    }
    // With nothing to keep, the engine may fuse regions.
    const std::vector<Tensor> outputs = engine.run(inputs_);
    for (size_t i = 0; i < outputs.size(); ++i)
      agrees(index, graph().outputs[i], exact_[graph().outputs[i]], outputs[i]);
  }

  // Deep layers never see extreme values or ties through the model's own inputs.
  void test_regions_at_edges() {
    Sampler sampler(graph(), options_.inputs.seed + 1);
    Tensors tensors = exact_;
    for (size_t i = 0; i < regions_.size(); ++i) {
      options_.progress("testing edges and ties", i, regions_.size());
      if (regions_[i].verdict != Verdict::Proved) continue;
      const Region& region = program_.regions()[i];
      const plan::Plan& plan = *program_.lowered(i, exact_).plan;
      for (const ValueId input : region.inputs) {
        const bool is_fixed =
            graph().values[input].constant || std::ranges::count(plan.parameters, input) != 0;
        if (is_fixed) continue;
        tensors[input] =
            sampler.is_data(input) ? sampler.sample(input, Spread::Edges) : exact_[input].clone();
      }
      const int ties =
          prover::steer_to_ties(graph(), plan, kTiesPerRounding, sampler.random(), tensors);
      if (test_region(i, tensors)) result_.ties_solved += ties;
      for (const ValueId input : region.inputs) tensors[input] = exact_[input];
    }
  }

  // False if the oracle has no result for these inputs.
  bool test_region(size_t i, const Tensors& tensors) {
    Tensor expected;
    try {
      expected = oracle::evaluate(graph(), program_.regions()[i], tensors);
    } catch (const NoMeaning&) {
      return false;
    } catch (const Undecided&) {
      return false;
    }
    for (size_t engine = 0; engine < engines_.size(); ++engine) {
      if (!agrees(engine, program_.regions()[i].output, expected,
                  engines_[engine]->run_stage(i, tensors))) {
        regions_[i].verdict = Verdict::Refuted;
      }
    }
    return true;
  }

  // Where inputs are symbolic, exporters often declare the output sizes of their one trial run.
  void note_stale_declarations() {
    for (size_t i = 0; i < model_.outputs.size() && result_.scope.sizes.empty(); ++i) {
      const Port& port = model_.outputs[i];
      const Shape& shape = graph().values[graph().outputs[i]].shape;
      if (takes_shape(port, shape)) continue;
      result_.notes.push_back(fmt::format("Output {} is declared {}, but has shape {}.", port.name,
                                          declared_shape(port), to_string(shape)));
    }
  }

  void note_run_time_value(ValueId id) {
    std::vector<std::string>& names = result_.scope.run_time_values;
    const std::string name = name_of(graph(), id);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }

  void note_judged(size_t i) {
    ++result_.scope.judged;
    for (const ValueId id : rewriter::parameters_of(graph(), program_.regions()[i]))
      note_run_time_value(id);
  }

  void sum_up() {
    Verification::Counts& counts = result_.counts;
    const bool lists_all = has_only_integers(graph());
    const bool computes_nothing = std::ranges::all_of(
        graph().outputs, [&](ValueId id) { return element_count(graph().values[id].shape) == 0; });
    bool is_refuted = !result_.mismatches.empty();
    for (size_t i = 0; i < regions_.size(); ++i) {
      RegionResult& region = regions_[i];
      result_.work.elements += region.work.elements;
      result_.work.by_oracle += region.work.by_oracle;
      // Plain operators between the regions are listed only if something is wrong with them.
      const bool is_sound =
          region.verdict == Verdict::Proved || (!region.lowered && !troubles_.contains(i));
      if (is_sound && !lists_all && !is_quantized(graph(), program_.regions()[i])) continue;
      if (computes_nothing && region.verdict == Verdict::Proved) {
        region.verdict = Verdict::Undecided;
        region.bound_ulp.reset();
        region.reason = "the outputs hold no element";
      }
      if (region.verdict == Verdict::Refuted) {
        is_refuted = true;
        region.bound_ulp.reset();
        if (region.reason.empty()) region.reason = "the kernels do not compute its plan";
      }
      counts.lowered += region.lowered ? 1 : 0;
      counts.proved += region.verdict == Verdict::Proved ? 1 : 0;
      counts.with_run_time_parameters += region.has_run_time_parameters ? 1 : 0;
      counts.table_entries += region.table_entries;
      if (region.verdict != Verdict::Undecided) note_judged(i);
      result_.regions.push_back(std::move(region));
    }
    const int64_t total = std::ssize(result_.regions);
    result_.scope.regions = total;
    result_.scope.sizes = sizes_in(model_, graph());
    for (int i = 0; i < std::ssize(given_); ++i) {
      if (program_.pins(i)) note_run_time_value(graph().inputs[i]);
    }
    if (is_refuted) {
      result_.verdict = Verdict::Refuted;
    } else if (counts.proved == 0 || !troubles_.empty() ||
               counts.proved < (options_.strict ? total : counts.lowered)) {
      result_.verdict = Verdict::Undecided;
    } else {
      result_.verdict = counts.proved == total ? Verdict::Proved : Verdict::Tested;
    }
  }

  const Model& model_;
  const VerifyOptions& options_;
  const std::vector<InputFacts> given_;
  Program program_;
  std::vector<Tensor> inputs_;
  Tensors exact_;
  std::map<size_t, std::string> troubles_;  // By region.
  std::vector<std::unique_ptr<engine::Engine>> engines_;
  std::vector<RegionResult> regions_;
  Verification result_;
};

}  // namespace

Verification verify(const Model& model, const VerifyOptions& options) {
  const DefaultArithmetic arithmetic;
  for (const Isa isa : options.isas) check_available(isa);
  return Verifier(model, options).run();
}

}  // namespace exactq
