#include "driver/judging/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "driver/cutter.hpp"
#include "driver/judging/verdicts.hpp"

namespace exactq::judging {
namespace {

using runtime::Reply;

// Beyond this many regions, one step at each Q explains any output.
constexpr size_t kMostRegionsJudgedWhole = 8;

Finding failure_of(const Reply& reply) {
  if (reply.kind == Reply::Refusal)
    return {.kind = Finding::Refusal, .detail = "the runtime refuses it: " + reply.message};
  return {.kind = reply.kind == Reply::Hang ? Finding::Hang : Finding::Crash,
          .detail = "the runtime " + reply.message};
}

class RuntimeJudge {
 public:
  RuntimeJudge(runtime::Adapter& adapter, const Trial& whole, const RuntimeJudging& options)
      : adapter_(adapter), whole_(whole), options_(options), cutter_(whole.model(), whole.graph()) {
    for (const Region& region : whole.regions()) {
      if (cutter_.name_of(region.output).empty()) continue;
      places_[region.output] = pieces_.size();
      pieces_.push_back(cut(region.output));
      result_.regions.push_back(describe_piece(pieces_.back().model));
    }
  }

  Check run() && {
    for (size_t i = 0; i < pieces_.size() && goes_on(); ++i) test_alone(i);
    for (size_t i = 0; i < pieces_.size() && goes_on(); ++i) test_pairs(i);
    if (goes_on()) test_whole();
    if (options_.is_thorough) add_notes();
    conclude(result_);
    return std::move(result_);
  }

 private:
  struct Outcome {
    Judgement judgement;
    std::string unsupported;
  };

  bool goes_on() const { return options_.is_thorough || result_.findings.empty(); }
  bool is_sound(size_t region) const { return result_.regions[region].verdict == Verdict::Tested; }

  Piece cut(ValueId output, ValueId through = kNone) const {
    return cutter_.cut(output, [&](ValueId id) { return id != through && whole_.tensors()[id]; });
  }

  Trial trial_of(const Piece& piece) const {
    std::vector<Tensor> inputs;
    for (const ValueId id : piece.inputs) inputs.push_back(whole_.tensors()[id]);
    return {piece.model, std::move(inputs)};
  }

  Outcome attempt(const Trial& trial) {
    const Reply reply = adapter_.run(trial.model(), trial.inputs());
    if (reply.kind == Reply::Unsupported) return {.unsupported = "unsupported: " + reply.message};
    if (reply.kind != Reply::Outputs) return {{.finding = failure_of(reply)}};
    return {trial.judge(0, reply.outputs[0], options_.max_ulp)};
  }

  const Finding& record(Finding finding, Form form, const std::string& how, const Trial& trial) {
    finding.detail = how + ": " + finding.detail;
    options_.on_finding(finding, form, trial);
    return result_.findings.emplace_back(std::move(finding));
  }

  void record_at(size_t index, Finding finding, Form form, const std::string& how,
                 const Trial& trial) {
    finding.tensor = result_.regions[index].output;
    blame(result_.regions[index], record(std::move(finding), form, how, trial));
  }

  // Tests the same model on other inputs, unless those have no meaning.
  void probe(size_t index, Form form, const std::string& how, const Trial& first,
             std::vector<Tensor> inputs) {
    if (!is_sound(index) || inputs.empty() || inputs == first.inputs()) return;
    if (const std::optional<Trial> trial = Trial::if_meaningful(first.model(), std::move(inputs))) {
      ++probes_;
      if (std::optional<Finding> finding = attempt(*trial).judgement.finding)
        record_at(index, std::move(*finding), form, how, *trial);
    }
  }

  void test_alone(size_t index) {
    options_.progress("running regions alone", index, pieces_.size());
    const Trial trial = trial_of(pieces_[index]);
    const auto [judgement, unsupported] = attempt(trial);
    CheckedRegion& region = result_.regions[index];
    region.reason = unsupported;
    if (!unsupported.empty()) return;
    region.verdict = Verdict::Tested;
    region.counterpart = region.output;
    region.local = judgement.error;
    excused_ += judgement.excused;
    if (judgement.finding) return record_at(index, *judgement.finding, Form::Alone, "alone", trial);
    if (!options_.is_thorough) return;
    const uint64_t seed = options_.seed + index + 1;
    probe(index, Form::Alone, "alone, on extremes", trial, trial.extreme_inputs(seed));
    probe(index, Form::Alone, "alone, on ties", trial, trial.inputs_at_ties(seed));
  }

  // A region that is wrong alone would only be found again.
  void test_pairs(size_t index) {
    options_.progress("running adjacent regions", index, pieces_.size());
    const std::vector<ValueId>& inputs = pieces_[index].inputs;
    for (const ValueId between : std::set(inputs.begin(), inputs.end())) {
      if (!is_sound(index) || !places_.contains(between) || !is_sound(places_[between])) continue;
      const Trial trial = trial_of(cut(pieces_[index].output, between));
      const std::string how = "together with " + cutter_.name_of(between);
      const auto [judgement, unsupported] = attempt(trial);
      ++(unsupported.empty() ? pairs_ : unsupported_pairs_);
      if (judgement.finding) record_at(index, *judgement.finding, Form::Pair, how, trial);
      if (options_.is_thorough && unsupported.empty()) {
        probe(index, Form::Pair, how + ", on extremes", trial,
              trial.extreme_inputs(options_.seed + index + 1));
      }
    }
  }

  void test_whole() {
    options_.progress("running the whole model", 0, 1);
    const Reply reply = adapter_.run(whole_.model(), whole_.inputs());
    if (reply.kind == Reply::Outputs) {
      whole_ran_ = true;
      if (options_.is_thorough) measure_inner_drift();
      for (size_t i = 0; i < reply.outputs.size(); ++i) judge_final_output(i, reply.outputs[i]);
    } else if (reply.kind == Reply::Unsupported) {
      if (std::ranges::count(result_.regions, Verdict::Undecided, &CheckedRegion::verdict) == 0)
        result_.regions.push_back(
            {.output = "the whole model", .reason = "unsupported: " + reply.message});
    } else if (Finding failure = failure_of(reply);
               std::ranges::count(result_.findings, failure.kind, &Finding::kind) == 0) {
      record(std::move(failure), Form::Whole, "in the whole model", whole_);
    }
  }

  // Drift is no finding. But a wrong shape is, or a value that no drift can reach.
  void judge_final_output(size_t output, const Tensor& actual) {
    const std::optional<ObservedError> drift = error_between(whole_.exact(output), actual);
    if (const auto place = places_.find(whole_.graph().outputs[output]); place != places_.end())
      result_.regions[place->second].drift = drift;
    if (!result_.findings.empty() || (drift && pieces_.size() > kMostRegionsJudgedWhole)) return;
    if (std::optional<Finding> finding = whole_.judge(output, actual, options_.max_ulp).finding) {
      finding->tensor = whole_.model().outputs[output].name;
      record(std::move(*finding), Form::Whole, "in the whole model", whole_);
    }
  }

  void measure_inner_drift() {
    if (pieces_.size() < 2) return;
    Model exposed = whole_.model();
    exposed.outputs.clear();
    for (const Piece& piece : pieces_) exposed.outputs.push_back(piece.model.outputs[0]);
    const Reply reply = adapter_.run(exposed, whole_.inputs());
    for (size_t i = 0; i < reply.outputs.size(); ++i)
      result_.regions[i].drift =
          error_between(whole_.tensors()[pieces_[i].output], reply.outputs[i]);
    result_.notes.push_back(
        reply.kind == Reply::Outputs
            ? "Drift inside the model is from a run with every region's output exposed, which can "
              "change what is fused. Drift in its outputs is from the model as it is."
            : "Drift inside the model is not known. With its tensors exposed: " + reply.message);
  }

  void add_notes() {
    std::vector<std::string>& notes = result_.notes;
    notes.insert(
        notes.begin(),
        fmt::format("Forms tested on the oracle's inputs: regions alone ({}), adjacent "
                    "pairs ({}){}. Further runs on extremes and ties: {}.",
                    pieces_.size(), pairs_, whole_ran_ ? ", the whole model" : "", probes_));
    if (unsupported_pairs_ > 0)
      notes.push_back(
          fmt::format("Pairs that the runtime does not support: {}.", unsupported_pairs_));
    if (excused_ > 0) notes.push_back(note_on_excused(excused_, options_.max_ulp));
    if (const std::vector<std::string>& settings = adapter_.options().settings; !settings.empty())
      notes.push_back(fmt::format("Runtime options: {}.", fmt::join(settings, ", ")));
  }

  runtime::Adapter& adapter_;
  const Trial& whole_;
  const RuntimeJudging& options_;
  const Cutter cutter_;
  std::vector<Piece> pieces_;  // One for each of the result's regions.
  std::map<ValueId, size_t> places_;
  int64_t pairs_ = 0;
  int64_t unsupported_pairs_ = 0;
  int64_t probes_ = 0;
  int64_t excused_ = 0;
  bool whole_ran_ = false;
  Check result_{.form = Check::Runtime,
                .model = whole_.model().source,
                .subject = adapter_.name(),
                .max_ulp = options_.max_ulp};
};

}  // namespace

Check judge_runtime(runtime::Adapter& adapter, const Trial& whole, const RuntimeJudging& options) {
  return RuntimeJudge(adapter, whole, options).run();
}

}  // namespace exactq::judging
