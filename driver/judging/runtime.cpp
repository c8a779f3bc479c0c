#include "driver/judging/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "driver/inputs.hpp"
#include "driver/judging/pieces.hpp"
#include "driver/judging/verdicts.hpp"
#include "graph/error.hpp"

namespace exactq::judging {
namespace {

using runtime::Reply;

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
        pieces_(adapter, whole, options.max_ulp) {
    for (size_t i = 0; i < pieces_.size(); ++i) {
      inner_.push_back(pieces_[i].output);
      result_.regions.push_back(describe_piece(pieces_[i].model));
    }
  }

  Check run() && {
    for (size_t i = 0; i < pieces_.size() && goes_on(); ++i) test_alone(i);
    for (size_t i = 0; i < pieces_.size() && goes_on(); ++i) test_pairs(i);
    // A pair is of the model's own nodes, and so makes the plainer witness.
    for (const auto& [index, suspect] : suspects_) {
      if (!blamed_.contains(index))
        settle(index, suspect.judgement, Form::Alone, suspect.how, suspect.witness);
    }
    const auto has_value = [&](ValueId id) { return bool{whole_.tensors()[id]}; };
    if (goes_on() && std::ranges::all_of(inner_, has_value)) test_whole();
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
  // Of a region that is wrong only between its Q and DQ.
  struct Suspect {
    Judgement judgement;
    std::string how;
    Trial witness;
  };

  bool goes_on() const { return options_.is_thorough || result_.findings.empty(); }
  bool is_sound(size_t region) const { return result_.regions[region].verdict == Verdict::Tested; }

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
  std::optional<Trial> probe(const Piece& piece, Form form, const std::string& how,
                             const Trial& first, std::vector<Tensor> inputs,
                             bool exceeds_int32 = false) {
    const size_t index = *pieces_.index_of(piece.output);
    if (blamed_.contains(index) || inputs.empty() || inputs == first.inputs()) return std::nullopt;
    std::optional<Trial> trial = Trial::if_meaningful(first.model(), std::move(inputs));
    if (!trial) return std::nullopt;
    ++probes_;
    const auto [judgement, unsupported, output] = pieces_.attempt(piece, *trial);
    if (exceeds_int32 && !judgement.is_right() && output &&
        only_swaps_ends(trial->exact(0), output)) {
      ++swapped_ends_;
    } else if (!judgement.is_blind) {
      settle(index, judgement, form, how, *trial);
    }
    return trial;
  }

  // A runtime may take a bare piece in floats, and use its integer kernel only inside a model.
  void test_surrounded(size_t index, const std::string& what, const Trial& trial) {
    if (blamed_.contains(index) || suspects_.contains(index)) return;
    auto result = pieces_.attempt_surrounded(pieces_[index], trial);
    if (!result) return;
    ++probes_;
    auto& [outcome, surrounded] = *result;
    if (!outcome.output || !outcome.judgement.finding) return;
    if (std::optional<Trial> witness =
            Trial::if_meaningful(std::move(surrounded.model), std::move(surrounded.inputs)))
      suspects_.emplace(
          index, Suspect{outcome.judgement, "between its Q and DQ" + what, *std::move(witness)});
  }

  void test_alone(size_t index) {
    options_.progress("running regions alone", index, pieces_.size());
    const Piece& piece = pieces_[index];
    CheckedRegion& region = result_.regions[index];
    if (!whole_.tensors()[piece.output]) {
      region.reason = "the oracle reaches its limit of work in it, or before it";
      return;
    }
    std::optional<Trial> trial;
    try {
      trial.emplace(piece.model, Pieces::inputs_of(piece, whole_.tensors()));
    } catch (const Error& error) {
      region.reason = std::string("it cannot be cut out of the model: ") + error.what();
      return;
    }
    const auto [judgement, unsupported, output] = pieces_.attempt(piece, *trial);
    region.reason = unsupported;
    if (!unsupported.empty()) return;
    region.verdict = Verdict::Tested;
    region.counterpart = region.output;
    region.local = judgement.error;
    excused_ += judgement.excused;
    settle(index, judgement, Form::Alone, "alone", *trial);
    if (!options_.is_thorough || judgement.finding) return;
    region.cause = trial->lean_of(0, output);
    probe_alone(index, *trial);
  }

  void probe_alone(size_t index, const Trial& trial) {
    const uint64_t seed = options_.seed + index + 1;
    std::vector<std::pair<std::string, std::optional<Trial>>> tried;
    const auto on = [&](const std::string& what, std::vector<Tensor> inputs,
                        bool exceeds_int32 = false) {
      return std::pair(", on " + what, probe(pieces_[index], Form::Alone, "alone, on " + what,
                                             trial, std::move(inputs), exceeds_int32));
    };
    tried.push_back(on("extremes", trial.other_inputs(Spread::Edges, seed)));
    tried.push_back(on("ties", trial.inputs_at_ties(seed)));
    for (std::vector<Tensor>& inputs : trial.inputs_at_hazards())
      tried.push_back(on("an input that audit solves for", std::move(inputs)));
    on("huge floats", trial.other_inputs(Spread::Huge, seed), !has_plain_quotients(trial.graph()));
    on("infinite and huge floats", trial.other_inputs(Spread::Infinite, seed), true);
    // These come last, so that the runtime loads each model once.
    test_surrounded(index, "", trial);
    for (const auto& [what, other] : tried) {
      if (other) test_surrounded(index, what, *other);
    }
  }

  // A region that is wrong alone would only be found again.
  void test_pairs(size_t index) {
    options_.progress("running adjacent regions", index, pieces_.size());
    const std::vector<ValueId>& inputs = pieces_[index].inputs;
    for (const ValueId between : std::set(inputs.begin(), inputs.end())) {
      const std::optional<size_t> before = pieces_.index_of(between);
      if (!is_sound(index) || !before || !is_sound(*before) || suspects_.contains(*before))
        continue;
      const Piece piece = pieces_.cut(pieces_[index].output, between);
      const std::optional<Trial> trial =
          Trial::if_meaningful(piece.model, Pieces::inputs_of(piece, whole_.tensors()));
      if (!trial) continue;
      const std::string how = "together with " + pieces_.name_of(between);
      const auto [judgement, unsupported, output] = pieces_.attempt(piece, *trial);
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
    const bool is_exposed = options_.is_thorough && inner_.size() > 1;
    const Tensors own = is_exposed ? measure_inner_drift() : Tensors();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (const std::optional<size_t> place = pieces_.index_of(ids[i]))
        result_.regions[*place].drift = error_between(exact[i], outputs[i]);
    }
    if (!result_.findings.empty() || outputs == exact) return;

    const auto is_reproduced = [&](size_t i) { return is_exposed && own[ids[i]] == outputs[i]; };
    if (std::ranges::any_of(std::views::iota(size_t{0}, outputs.size()), is_reproduced) &&
        pieces_.is_right_step_by_step(inner_, own)) {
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
  Tensors measure_inner_drift() {
    Tensors own = initial_tensors(whole_.graph(), whole_.inputs());
    const std::string failure = pieces_.run_exposed(whole_, inner_, own);
    for (size_t i = 0; i < inner_.size(); ++i) {
      if (own[inner_[i]])
        result_.regions[i].drift = error_between(whole_.tensors()[inner_[i]], own[inner_[i]]);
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
  Pieces pieces_;               // One for each of the result's regions.
  std::vector<ValueId> inner_;  // Their outputs.
  std::set<size_t> blamed_;     // The regions that have a finding.
  std::map<size_t, Suspect> suspects_;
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
