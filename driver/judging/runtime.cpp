#include "driver/judging/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "driver/cutter.hpp"
#include "driver/inputs.hpp"
#include "driver/judging/verdicts.hpp"
#include "graph/error.hpp"
#include "oracle/float_error/discrete.hpp"

namespace exactq::judging {
namespace {

using runtime::Reply;

Finding failure_of(const Reply& reply) {
  if (reply.kind == Reply::Refusal)
    return {.kind = Finding::Refusal, .detail = "the runtime refuses it: " + reply.message};
  return {.kind = reply.kind == Reply::Hang ? Finding::Hang : Finding::Crash,
          .detail = "the runtime " + reply.message};
}

// ONNX's reference evaluator converts a quotient to int32 before it saturates. Beyond that type it
// ends at either end of the codes, so ONNX cannot be said to demand the right one.
bool only_swaps_ends(const Tensor& exact, const Tensor& actual) {
  if (!is_integer(exact.type()) || !error_between(exact, actual)) return false;
  const Range range = range_of(exact.type());
  const auto is_end = [&](int64_t code) { return code == range.low || code == range.high; };
  for (int64_t i = 0; i < exact.size(); ++i) {
    if (is_end(exact.integer_at(i)) && !is_end(actual.integer_at(i))) return false;
  }
  return true;
}

// With several scales, or in a narrow float, a huge input can leave int32 too.
bool has_plain_quotients(const Graph& graph) {
  return std::ranges::all_of(graph.nodes, [](const Node& node) {
    const auto* quantize = std::get_if<op::Quantize>(&node.op);
    return quantize == nullptr || (quantize->precision == DataType::Float32 &&
                                   quantize->granularity.axis == op::Granularity::kPerTensor);
  });
}

class RuntimeJudge {
 public:
  RuntimeJudge(runtime::Adapter& adapter, const Trial& whole, const RuntimeJudging& options)
      : adapter_(adapter),
        whole_(whole),
        options_(options),
        cutter_(whole.model(), whole.graph()),
        discrete_(oracle::discrete_values(whole.graph())) {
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
    const auto has_value = [&](const Piece& piece) { return is_decided(piece); };
    if (goes_on() && std::ranges::all_of(pieces_, has_value)) test_whole();
    if (options_.is_thorough) add_notes();
    const auto count = std::ssize(pieces_);
    const auto open = std::count_if(
        result_.regions.begin(), result_.regions.begin() + count,
        [](const CheckedRegion& region) { return region.verdict == Verdict::Undecided; });
    result_.scope = {count, count - open, sizes_in(whole_.model(), whole_.graph())};
    if (options_.is_thorough) discount_empty_tensors(result_);
    conclude(result_);
    return std::move(result_);
  }

 private:
  struct Outcome {
    Judgement judgement;
    std::string unsupported;
    Tensor output;
  };

  bool goes_on() const { return options_.is_thorough || result_.findings.empty(); }
  bool is_sound(size_t region) const { return result_.regions[region].verdict == Verdict::Tested; }

  bool is_decided(const Piece& piece) const { return bool{whole_.tensors()[piece.output]}; }

  Piece cut(ValueId output, ValueId through = kNone) const {
    return cutter_.cut(output, [&](ValueId id) { return id != through && whole_.tensors()[id]; });
  }

  static std::vector<Tensor> inputs_of(const Piece& piece, const Tensors& tensors) {
    std::vector<Tensor> inputs;
    for (const ValueId id : piece.inputs) inputs.push_back(tensors[id]);
    return inputs;
  }

  Outcome outcome_of(const Reply& reply, const Piece& piece, const Trial& trial) const {
    if (reply.kind == Reply::Unsupported) return {.unsupported = "unsupported: " + reply.message};
    if (reply.kind != Reply::Outputs) return {{.finding = failure_of(reply)}};
    return {trial.judge(0, reply.outputs[0], options_.max_ulp, {discrete_[piece.output]}), "",
            reply.outputs[0]};
  }

  // `trial` is of the piece's model.
  Outcome attempt(const Piece& piece, const Trial& trial) {
    Outcome outcome = outcome_of(adapter_.run(trial.model(), trial.inputs()), piece, trial);
    if (outcome.output && !outcome.judgement.is_right()) try_with_quantizers(piece, trial, outcome);
    if (!outcome.judgement.doubt.empty() && piece.inside.size() > 1) {
      Tensors own(whole_.tensors().size());
      for (size_t i = 0; i < piece.inputs.size(); ++i) own[piece.inputs[i]] = trial.inputs()[i];
      run_exposed(trial, piece.inside, own);
      if (own[piece.output] == outcome.output && is_right_step_by_step(piece.inside, own))
        outcome.judgement = {outcome.judgement.error};
    }
    return outcome;
  }

  // Cutting off the Qs before a piece can change the runtime's kernel, and that would be our fault.
  void try_with_quantizers(const Piece& piece, const Trial& trial, Outcome& outcome) {
    const std::optional<Fed> fed = cutter_.with_quantizers(trial.model(), trial.inputs());
    if (!fed) return;
    Outcome second = outcome_of(adapter_.run(fed->model, fed->inputs), piece, trial);
    if (second.output && !second.judgement.finding) outcome = std::move(second);
  }

  // Puts the runtime's tensors for these values in `own`. Returns its message if it gives none.
  std::string run_exposed(const Trial& trial, std::vector<ValueId> values, Tensors& own) {
    std::erase_if(values, [&](ValueId id) { return !places_.contains(id); });
    Model exposed = trial.model();
    exposed.outputs.clear();
    for (const ValueId id : values)
      exposed.outputs.push_back(pieces_[places_.at(id)].model.outputs[0]);
    const Reply reply = adapter_.run(exposed, trial.inputs());
    for (size_t i = 0; i < reply.outputs.size(); ++i) {
      if (error_between(whole_.tensors()[values[i]], reply.outputs[i]))
        own[values[i]] = reply.outputs[i];
    }
    return reply.message;
  }

  // Whether each of these regions is right on the runtime's own inputs to it. Then all that follows
  // is drift, however far it goes.
  bool is_right_step_by_step(const std::vector<ValueId>& values, const Tensors& own) const {
    return std::ranges::all_of(values, [&](ValueId id) {
      if (!places_.contains(id)) return true;
      const Piece& piece = pieces_[places_.at(id)];
      std::vector<Tensor> inputs = inputs_of(piece, own);
      if (!own[id] || !std::ranges::all_of(inputs, &Tensor::operator bool)) return false;
      const std::optional<Trial> trial = Trial::if_meaningful(piece.model, std::move(inputs));
      return trial && trial->judge(0, own[id], options_.max_ulp, {discrete_[id], true}).is_right();
    });
  }

  const Finding& record(Finding finding, Form form, const std::string& how, const Trial& trial) {
    finding.detail = how + ": " + finding.detail;
    options_.on_finding(finding, form, trial);
    return result_.findings.emplace_back(std::move(finding));
  }

  // A doubt leaves the region to further tests, which may yet refute it.
  void settle(size_t index, const Judgement& judgement, Form form, const std::string& how,
              const Trial& trial) {
    CheckedRegion& region = result_.regions[index];
    if (std::optional<Finding> finding = judgement.finding) {
      finding->tensor = region.output;
      blame(region, record(std::move(*finding), form, how, trial));
      blamed_.insert(index);
    } else if (!judgement.doubt.empty() && is_sound(index)) {
      region.verdict = Verdict::Undecided;
      region.reason = how + ": " + judgement.doubt;
    }
  }

  // Tests the same piece on other inputs, unless those have no meaning or can show nothing.
  void probe(const Piece& piece, Form form, const std::string& how, const Trial& first,
             std::vector<Tensor> inputs, bool exceeds_int32 = false) {
    const size_t index = places_.at(piece.output);
    if (blamed_.contains(index) || inputs.empty() || inputs == first.inputs()) return;
    const std::optional<Trial> trial = Trial::if_meaningful(first.model(), std::move(inputs));
    if (!trial) return;
    ++probes_;
    const auto [judgement, unsupported, output] = attempt(piece, *trial);
    if (exceeds_int32 && !judgement.is_right() && output &&
        only_swaps_ends(trial->exact(0), output)) {
      ++swapped_ends_;
    } else if (!judgement.is_blind) {
      settle(index, judgement, form, how, *trial);
    }
  }

  void test_alone(size_t index) {
    options_.progress("running regions alone", index, pieces_.size());
    const Piece& piece = pieces_[index];
    CheckedRegion& region = result_.regions[index];
    if (!is_decided(piece)) {
      region.reason = "the oracle reaches its limit of work in it, or before it";
      return;
    }
    std::optional<Trial> trial;
    try {
      trial.emplace(piece.model, inputs_of(piece, whole_.tensors()));
    } catch (const Error& error) {
      region.reason = std::string("it cannot be cut out of the model: ") + error.what();
      return;
    }
    const auto [judgement, unsupported, output] = attempt(piece, *trial);
    region.reason = unsupported;
    if (!unsupported.empty()) return;
    region.verdict = Verdict::Tested;
    region.counterpart = region.output;
    region.local = judgement.error;
    excused_ += judgement.excused;
    settle(index, judgement, Form::Alone, "alone", *trial);
    if (!options_.is_thorough || judgement.finding) return;
    region.cause = trial->lean_of(0, output);
    probe_alone(piece, *trial, options_.seed + index + 1);
  }

  void probe_alone(const Piece& piece, const Trial& trial, uint64_t seed) {
    const auto on = [&](const std::string& what, std::vector<Tensor> inputs,
                        bool exceeds_int32 = false) {
      probe(piece, Form::Alone, "alone, on " + what, trial, std::move(inputs), exceeds_int32);
    };
    on("extremes", trial.other_inputs(Spread::Edges, seed));
    on("ties", trial.inputs_at_ties(seed));
    for (std::vector<Tensor>& inputs : trial.inputs_at_hazards())
      on("an input that audit solves for", std::move(inputs));
    on("huge floats", trial.other_inputs(Spread::Huge, seed), !has_plain_quotients(trial.graph()));
    on("infinite and huge floats", trial.other_inputs(Spread::Infinite, seed), true);
  }

  // A region that is wrong alone would only be found again.
  void test_pairs(size_t index) {
    options_.progress("running adjacent regions", index, pieces_.size());
    const std::vector<ValueId>& inputs = pieces_[index].inputs;
    for (const ValueId between : std::set(inputs.begin(), inputs.end())) {
      if (!is_sound(index) || !places_.contains(between) || !is_sound(places_[between])) continue;
      const Piece piece = cut(pieces_[index].output, between);
      const std::optional<Trial> trial =
          Trial::if_meaningful(piece.model, inputs_of(piece, whole_.tensors()));
      if (!trial) continue;
      const std::string how = "together with " + cutter_.name_of(between);
      const auto [judgement, unsupported, output] = attempt(piece, *trial);
      ++(unsupported.empty() ? pairs_ : unsupported_pairs_);
      settle(index, judgement, Form::Pair, how, *trial);
      if (options_.is_thorough && unsupported.empty()) {
        probe(piece, Form::Pair, how + ", on extremes", *trial,
              trial->other_inputs(Spread::Edges, options_.seed + index + 1));
      }
    }
  }

  void leave_whole_undecided(const std::string& reason) {
    result_.regions.push_back({.output = "the whole model", .reason = reason});
  }

  void test_whole() {
    options_.progress("running the whole model", 0, 1);
    const Reply reply = adapter_.run(whole_.model(), whole_.inputs());
    if (reply.kind == Reply::Outputs) {
      whole_ran_ = true;
      judge_whole(reply.outputs);
      return;
    }
    result_.notes.emplace_back("Drift of the whole model is not known, since it did not run.");
    if (reply.kind == Reply::Unsupported) {
      if (std::ranges::count(result_.regions, Verdict::Undecided, &CheckedRegion::verdict) == 0)
        leave_whole_undecided("unsupported: " + reply.message);
    } else if (Finding failure = failure_of(reply);
               std::ranges::count(result_.findings, failure.kind, &Finding::kind) == 0) {
      record(std::move(failure), Form::Whole, "in the whole model", whole_);
    }
  }

  // Drift is no finding. But a wrong shape is, or a value that no drift can reach.
  void judge_whole(std::vector<Tensor> outputs) {
    const std::vector<ValueId>& ids = whole_.graph().outputs;
    std::vector<Tensor> exact;
    for (size_t i = 0; i < outputs.size(); ++i) exact.push_back(whole_.exact(i));
    result_.notes = notes_on_drift(whole_.model(), exact, outputs);
    std::vector<ValueId> inner;
    for (const Piece& piece : pieces_) inner.push_back(piece.output);
    const bool is_exposed = options_.is_thorough && inner.size() > 1;
    const Tensors own = is_exposed ? measure_inner_drift(inner) : Tensors();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (const auto place = places_.find(ids[i]); place != places_.end())
        result_.regions[place->second].drift = error_between(exact[i], outputs[i]);
    }
    if (!result_.findings.empty() || outputs == exact) return;

    const auto is_reproduced = [&](size_t i) { return is_exposed && own[ids[i]] == outputs[i]; };
    if (std::ranges::any_of(std::views::iota(size_t{0}, outputs.size()), is_reproduced) &&
        is_right_step_by_step(inner, own)) {
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (is_reproduced(i)) outputs[i] = {};
      }
    }
    std::vector<Judgement> judgements = whole_.judge_all(outputs, options_.max_ulp);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string& name = whole_.model().outputs[i].name;
      if (std::optional<Finding>& finding = judgements[i].finding;
          finding && result_.findings.empty()) {
        finding->tensor = name;
        record(std::move(*finding), Form::Whole, "in the whole model", whole_);
      }
      // A model of one region would only repeat that region's doubt.
      if (!judgements[i].doubt.empty() && (pieces_.size() != 1 || is_sound(0)))
        leave_whole_undecided(fmt::format("at {}, {}", name, judgements[i].doubt));
    }
  }

  // Returns the runtime's own tensors.
  Tensors measure_inner_drift(const std::vector<ValueId>& inner) {
    Tensors own = initial_tensors(whole_.graph(), whole_.inputs());
    const std::string failure = run_exposed(whole_, inner, own);
    for (size_t i = 0; i < inner.size(); ++i) {
      if (own[inner[i]])
        result_.regions[i].drift = error_between(whole_.tensors()[inner[i]], own[inner[i]]);
    }
    result_.notes.push_back(
        failure.empty()
            ? "Drift inside the model is from a run with every region's output exposed, which can "
              "change what is fused."
            : "Drift inside the model is not known. With its tensors exposed: " + failure);
    return own;
  }

  void add_notes() {
    std::vector<std::string>& notes = result_.notes;
    notes.insert(
        notes.begin(),
        fmt::format("Forms tested on the oracle's inputs: regions alone ({}), adjacent "
                    "pairs ({}){}. Further runs on extremes, ties and solved inputs: {}.",
                    pieces_.size(), pairs_, whole_ran_ ? ", the whole model" : "", probes_));
    if (unsupported_pairs_ > 0)
      notes.push_back(
          fmt::format("Pairs that the runtime does not support: {}.", unsupported_pairs_));
    if (swapped_ends_ > 0) {
      notes.push_back(
          fmt::format("Regions in which a quotient beyond int32 saturates to the wrong end, as in "
                      "ONNX's reference evaluator: {}.",
                      swapped_ends_));
    }
    if (excused_ > 0) notes.push_back(note_on_excused(excused_, options_.max_ulp));
    if (const std::vector<std::string>& settings = adapter_.options().settings; !settings.empty())
      notes.push_back(fmt::format("Runtime options: {}.", fmt::join(settings, ", ")));
  }

  runtime::Adapter& adapter_;
  const Trial& whole_;
  const RuntimeJudging& options_;
  const Cutter cutter_;
  const std::vector<bool> discrete_;
  std::vector<Piece> pieces_;  // One for each of the result's regions.
  std::map<ValueId, size_t> places_;
  std::set<size_t> blamed_;  // The regions that have a finding.
  int64_t swapped_ends_ = 0;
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
