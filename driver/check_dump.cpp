#include "driver/check_dump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "driver/dump/dump.hpp"
#include "driver/inputs.hpp"
#include "driver/judging/verdicts.hpp"
#include "driver/judging/witnesses.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/error.hpp"
#include "graph/layouts.hpp"
#include "graph/ports.hpp"
#include "graph/ulp.hpp"

namespace exactq {
namespace {

using dump::Candidate;
using judging::Trial;

// Across more roundings than this, the error that is allowed hides most faults.
constexpr int kMostMissingInARow = 1;

// The sizes that a dumped input gives to a port's symbolic ones; nothing if it does not fit.
std::optional<Shape> shape_for(const Port& port, Shape dumped) {
  if (takes_shape(port, dumped)) return dumped;
  if (dumped.size() > 2) dumped = channels_first(dumped);
  return takes_shape(port, dumped) ? std::optional(dumped) : std::nullopt;
}

// The dump gives the shapes that the user does not, and any values that shapes depend on.
std::vector<InputFacts> facts_for(const Model& model, const dump::Folder& folder,
                                  InputOptions options) {
  std::vector<Tensor> dumped(model.inputs.size());
  for (size_t i = 0; i < dumped.size(); ++i) {
    const Port& port = model.inputs[i];
    if (!folder.matches.contains(port.name)) continue;
    dumped[i] = folder.matches.at(port.name).files[0].load();
    if (const std::optional<Shape> shape = shape_for(port, dumped[i].shape()))
      options.shapes.push_back(fmt::format("{}={}", port.name, fmt::join(*shape, ",")));
  }
  std::vector<InputFacts> facts = read_inputs(model, options);
  for (size_t i = 0; i < facts.size(); ++i) {
    const bool is_plain = dumped[i] && dumped[i].shape().size() <= 1 &&
                          dumped[i].shape() == facts[i].shape &&
                          dumped[i].type() == model.inputs[i].type;
    if (!facts[i].value && is_plain) facts[i].value = dumped[i];
  }
  return facts;
}

class DumpChecker {
 public:
  DumpChecker(const Model& model, const DumpCheckOptions& options)
      : options_(options),
        folder_(dump::scan_folder(options.directory, model)),
        given_(facts_for(model, folder_, options.inputs)),
        program_(model, given_),
        cutter_(model, graph()),
        dump_(folder_, graph(), cutter_),
        witnesses_(options.witness_directory),
        dumped_(graph().values.size()),
        missing_in_a_row_(graph().values.size()),
        result_{.form = Check::Dump,
                .model = model.source,
                .subject = options.directory,
                .max_ulp = options.max_ulp} {}

  Check run() && {
    read_inputs();
    const std::vector<Region>& regions = program_.regions();
    for (size_t i = 0; i < regions.size(); ++i) {
      options_.progress("recomputing regions", i, regions.size());
      if (!cutter_.name_of(regions[i].output).empty()) check_value(regions[i].output);
    }
    measure_drift();
    list_regions();
    add_notes();
    judging::conclude(result_);
    return std::move(result_);
  }

 private:
  const Graph& graph() const { return program_.graph(); }

  void read_inputs() {
    check_given_scales(graph(), given_);
    for (size_t i = 0; i < given_.size(); ++i) {
      const ValueId id = graph().inputs[i];
      dumped_[id] = given_[i].value;
      if (!dumped_[id]) set_aside(id, dump_.find(id));
    }
  }

  // Keeps what the dump has of a value that cannot be judged, for the regions after it to choose
  // from.
  void set_aside(ValueId value, dump::Dump::Found found) {
    if (!found.misfit.empty() && found.candidates.empty())
      result_.notes.push_back(found.misfit + '.');
    if (found.candidates.empty() || found.candidates[0].is_shared) return;
    dumped_[value] = found.candidates[0].tensor;
    if (found.candidates.size() == 1) return count(found.candidates[0]);
    unsettled_[value] = std::move(found.candidates);
  }

  void count(const Candidate& candidate) {
    channels_last_ += candidate.is_channels_last ? 1 : 0;
    dequantized_ += candidate.encoding == Candidate::Dequantized ? 1 : 0;
    other_sign_ += candidate.encoding == Candidate::OtherSign ? 1 : 0;
  }

  void check_value(ValueId value) {
    const Piece piece = cutter_.cut(value, [&](ValueId id) { return bool{dumped_[id]}; });
    CheckedRegion& region = regions_[value];
    dump::Dump::Found found = dump_.find(value);
    const auto lacking =
        std::ranges::find_if(piece.inputs, [&](ValueId id) { return !dumped_[id]; });
    if (found.candidates.empty()) {
      region.reason = found.misfit.empty() ? "it is not in the dump" : found.misfit;
      return set_aside(value, std::move(found));
    }
    if (lacking != piece.inputs.end()) {
      region.reason =
          fmt::format("it depends on {0}, which is not in the dump; give --input {0}=FILE",
                      cutter_.name_of(*lacking));
      return set_aside(value, std::move(found));
    }
    try {
      judge(piece, found.candidates);
    } catch (const NoMeaning& error) {
      region.reason = std::string("its dumped inputs have no meaning: ") + error.what();
      set_aside(value, std::move(found));
    }
  }

  Trial trial_of(const Piece& piece) const {
    std::vector<Tensor> inputs;
    for (const ValueId id : piece.inputs) inputs.push_back(dumped_[id]);
    return {piece.model, std::move(inputs)};
  }

  static double distance(const Trial& trial, const Tensor& actual) {
    double sum = 0;
    for (int64_t i = 0; i < actual.size(); ++i)
      sum += std::fabs(static_cast<double>(ulp_distance(trial.exact(0), actual, i)));
    return sum;
  }

  static const Candidate& nearest(const Trial& trial, const std::vector<Candidate>& candidates) {
    return *std::ranges::min_element(
        candidates, {}, [&](const Candidate& each) { return distance(trial, each.tensor); });
  }

  // An input that can be read in several ways is read in the one that explains the output best.
  void settle_inputs(const Piece& piece, const std::vector<Candidate>& outputs) {
    for (const ValueId id : piece.inputs) {
      const auto entry = unsettled_.extract(id);
      if (!entry) continue;
      const Candidate& best =
          *std::ranges::min_element(entry.mapped(), {}, [&](const Candidate& each) {
            dumped_[id] = each.tensor;
            const Trial trial = trial_of(piece);
            return distance(trial, nearest(trial, outputs).tensor);
          });
      dumped_[id] = best.tensor;
      count(best);
      ++by_agreement_;
    }
  }

  void judge(const Piece& piece, const std::vector<Candidate>& candidates) {
    settle_inputs(piece, candidates);
    const Trial trial = trial_of(piece);
    const Candidate& chosen = nearest(trial, candidates);
    judging::Judgement judgement = trial.judge(0, chosen.tensor, options_.max_ulp);
    CheckedRegion& region = regions_[piece.output];
    if (judgement.finding && chosen.is_shared) {
      region.reason = chosen.file + " does not agree with it, but may be another tensor's file";
      return;
    }
    dumped_[piece.output] = chosen.tensor;
    count(chosen);
    by_agreement_ += candidates.size() > 1 ? 1 : 0;
    excused_ += judgement.excused;

    region = judging::describe_piece(piece.model);
    region.counterpart = chosen.file;
    region.local = judgement.error;
    const int missing = absorb_missing(piece);
    if (judgement.finding) return record(std::move(*judgement.finding), missing, trial, region);
    if (missing > kMostMissingInARow && judgement.excused > 0) {
      region.reason = fmt::format(
          "{} tensors in a row before it are not in the dump, and across "
          "so many a fault cannot be told from drift",
          missing);
    } else {
      region.verdict = Verdict::Tested;
    }
  }

  // The regions whose outputs are missing are judged as part of this one. Returns the length of
  // their longest chain.
  int absorb_missing(const Piece& piece) {
    int longest = 0;
    for (const ValueId id : piece.inside) {
      if (id == piece.output || dumped_[id] || !regions_.contains(id)) continue;
      absorbed_.insert(id);
      for (const ValueId input : region_of(graph(), id).inputs)
        missing_in_a_row_[id] = std::max(missing_in_a_row_[id], missing_in_a_row_[input] + 1);
      longest = std::max(longest, missing_in_a_row_[id]);
    }
    return longest;
  }

  void record(Finding finding, int missing, const Trial& trial, CheckedRegion& region) {
    finding.tensor = region.output;
    if (missing > 0)
      finding.detail = "together with the regions before it that are not dumped: " + finding.detail;
    witnesses_.save(finding, trial);
    judging::blame(region, finding);
    result_.findings.push_back(std::move(finding));
  }

  void measure_drift() {
    std::vector<Tensor> inputs;
    for (const ValueId id : graph().inputs) inputs.push_back(dumped_[id]);
    if (!std::ranges::all_of(inputs, &Tensor::operator bool)) return;
    try {
      const Tensors exact = program_.run_oracle_keeping_all(inputs);
      for (auto& [id, region] : regions_) {
        if (dumped_[id]) region.drift = judging::error_between(exact[id], dumped_[id]);
      }
    } catch (const NoMeaning& error) {
      result_.notes.push_back(fmt::format("Drift is not known: {}.", error.what()));
    }
  }

  void list_regions() {
    for (auto& [id, region] : regions_) {
      if (absorbed_.contains(id)) continue;
      if (region.output.empty()) {
        CheckedRegion described =
            judging::describe_piece(cutter_.cut(id, [](ValueId) { return true; }).model);
        described.reason = std::move(region.reason);
        described.drift = region.drift;
        region = std::move(described);
      }
      result_.regions.push_back(std::move(region));
    }
  }

  void add_notes() {
    std::vector<std::string>& notes = result_.notes;
    const auto note = [&](std::string_view what, auto count) {
      if (count > 0) notes.push_back(fmt::format("{}: {}.", what, count));
    };
    const auto wrong =
        std::ranges::find(result_.regions, Verdict::Refuted, &CheckedRegion::verdict);
    if (wrong != result_.regions.end())
      notes.insert(notes.begin(), fmt::format("The first wrong tensor is {}.", wrong->output));
    note("Missing tensors, whose regions were judged together with the next", absorbed_.size());
    note("Files read as channels-last", channels_last_);
    note("Files read as dequantized codes", dequantized_);
    note("Files read as codes of the other sign, 128 apart", other_sign_);
    note("Tensors with several readings, of which the closest to the exact result was taken",
         by_agreement_);
    if (excused_ > 0) notes.push_back(judging::note_on_excused(excused_, options_.max_ulp));
    if (!folder_.unknown.empty())
      note("Files that fit no tensor, such as " + folder_.unknown[0], folder_.unknown.size());
  }

  const DumpCheckOptions& options_;
  const dump::Folder folder_;
  const std::vector<InputFacts> given_;
  const Program program_;
  const Cutter cutter_;
  const dump::Dump dump_;
  judging::Witnesses witnesses_;
  Tensors dumped_;
  std::map<ValueId, std::vector<Candidate>> unsettled_;
  std::map<ValueId, CheckedRegion> regions_;
  std::set<ValueId> absorbed_;
  std::vector<int> missing_in_a_row_;
  int64_t channels_last_ = 0;
  int64_t dequantized_ = 0;
  int64_t other_sign_ = 0;
  int64_t by_agreement_ = 0;
  int64_t excused_ = 0;
  Check result_;
};

}  // namespace

Check check_dump(const Model& model, const DumpCheckOptions& options) {
  const DefaultArithmetic arithmetic;
  return DumpChecker(model, options).run();
}

}  // namespace exactq
