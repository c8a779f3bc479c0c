#include "driver/check_dump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "driver/dump/dump.hpp"
#include "driver/inputs.hpp"
#include "driver/judging/verdicts.hpp"
#include "driver/judging/witnesses.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/discrete.hpp"
#include "graph/error.hpp"
#include "graph/layouts.hpp"
#include "graph/ports.hpp"
#include "graph/ulp.hpp"

namespace exactq {
namespace {

using dump::Candidate;
using judging::Trial;

// Across more Qs than this, the drift that is typical hides most faults of one layer.
constexpr int kMostMissingInARow = 1;

// The sizes that a dumped input gives to a port's symbolic ones; nothing if it does not fit.
std::optional<Shape> shape_for(const Port& port, Shape dumped) {
  if (takes_shape(port, dumped)) return dumped;
  if (dumped.size() > 2) dumped = channels_first(dumped);
  return takes_shape(port, dumped) ? std::optional(dumped) : std::nullopt;
}

// The dump gives the shapes that the user does not, and any values that shapes depend on. It
// was not made at sizes of our choice, so 1 is the best guess for any other.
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
  std::vector<InputFacts> facts = read_inputs(model, options, SizeChoice::Least);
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
      : model_(model),
        options_(options),
        folder_(dump::scan_folder(options.directory, model)),
        given_(facts_for(model, folder_, options.inputs)),
        program_(model, given_),
        cutter_(model, graph()),
        dump_(folder_, graph(), cutter_),
        witnesses_(options.witness_directory),
        dumped_(graph().values.size()),
        discrete_(exact_discrete_values(graph())),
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
    check_outputs_of_no_region();
    measure_drift();
    list_regions();
    add_notes();
    const auto open =
        std::ranges::count(result_.regions, Verdict::Undecided, &CheckedRegion::verdict);
    const auto judged = std::ssize(result_.regions) - open + std::ssize(covered_);
    result_.scope = {std::ssize(regions_), judged, sizes_in(model_, graph())};
    judging::discount_empty_tensors(result_);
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
      if (dumped_[id]) continue;
      dump::Dump::Found found = dump_.find(id);
      if (!found.misfit.empty()) result_.notes.push_back(found.misfit + '.');
      set_aside(id, std::move(found));
    }
  }

  // Keeps what the dump has of a value that cannot be judged, for the regions after it to choose
  // from.
  void set_aside(ValueId value, dump::Dump::Found found) {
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
    CheckedRegion& region = regions_[value];
    dump::Dump::Found found = dump_.find(value);
    if (found.candidates.empty() || !found.misfit.empty()) {
      if (found.misfit.empty()) missing_.insert(value);
      region.reason = found.misfit.empty() ? "it is not in the dump" : found.misfit;
      return set_aside(value, std::move(found));
    }
    const Piece piece = cutter_.cut(value, [&](ValueId id) { return bool{dumped_[id]}; });
    const auto lacking =
        std::ranges::find_if(piece.inputs, [&](ValueId id) { return !dumped_[id]; });
    if (lacking != piece.inputs.end()) {
      region.reason =
          fmt::format("it depends on {0}, which is not in the dump; give --input {0}=FILE",
                      cutter_.name_of(*lacking));
      return set_aside(value, std::move(found));
    }
    try {
      return judge(piece, found.candidates);
    } catch (const NoMeaning& error) {
      region.reason = std::string("its dumped inputs have no meaning: ") + error.what();
    } catch (const Undecided& error) {
      region.reason = error.what();
    } catch (const Unsupported& error) {
      region.reason = error.what();
    }
    set_aside(value, std::move(found));
  }

  // A copy of an input, or integers that are known beforehand, such as a shape.
  void check_outputs_of_no_region() {
    for (size_t i = 0; i < model_.outputs.size(); ++i) {
      const ValueId id = graph().outputs[i];
      const Value& value = graph().values[id];
      const Tensor& exact = value.constant ? value.constant : dumped_[id];
      const auto match = folder_.matches.find(model_.outputs[i].name);
      if (match == folder_.matches.end() || match->second.is_shared || !exact ||
          (value.constant ? is_float(value.type) : value.producer != kNone))
        continue;
      for (const dump::File& file : match->second.files) {
        const std::vector<dump::Reading> readings =
            dump::readings_of(file.load(), graph(), id, nullptr);
        if (std::ranges::count(readings, exact, &dump::Reading::tensor) != 0) continue;
        result_.findings.push_back(
            {.tensor = match->first,
             .detail =
                 fmt::format("{} does not hold {}", file.path.filename().string(),
                             value.constant ? "its constant value" : "the input " + value.name)});
      }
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

  // The nearest reading. A value that is dumped in several files must be right in each.
  static const Candidate& to_judge(const Trial& trial, const std::vector<Candidate>& candidates) {
    if (candidates.size() == 1) return candidates[0];
    std::map<std::string, std::pair<double, size_t>> nearest;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const std::pair own(distance(trial, candidates[i].tensor), i);
      auto& kept = nearest.try_emplace(candidates[i].source, own).first->second;
      kept = std::min(kept, own);
    }
    return candidates[std::ranges::max(nearest | std::views::values).second];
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
            return distance(trial, to_judge(trial, outputs).tensor);
          });
      dumped_[id] = best.tensor;
      count(best);
      ++by_agreement_;
    }
  }

  void judge(const Piece& piece, const std::vector<Candidate>& candidates) {
    settle_inputs(piece, candidates);
    const Trial trial = trial_of(piece);
    const Candidate& chosen = to_judge(trial, candidates);
    const bool has_computed_input = std::ranges::any_of(
        piece.inputs, [&](ValueId id) { return graph().values[id].producer != kNone; });
    judging::Judgement judgement = trial.judge(0, chosen.tensor, options_.max_ulp,
                                               {discrete_[piece.output], has_computed_input});
    CheckedRegion& region = regions_[piece.output];
    if (!judgement.is_right() && chosen.is_shared) {
      missing_.insert(piece.output);
      region.reason = chosen.file + " does not agree with it, but may be another tensor's file";
      return;
    }
    dumped_[piece.output] = chosen.tensor;
    count(chosen);
    by_agreement_ += candidates.size() > 1 ? 1 : 0;

    region = judging::describe_piece(piece.model);
    region.counterpart = chosen.file;
    region.local = judgement.error;
    const std::vector<ValueId> bridged = missing_in(piece);
    if (const int count = quantizers_in_a_row(bridged);
        count > kMostMissingInARow && judgement.excused > 0) {
      judgement.doubt =
          fmt::format("across {} Qs in a row, a fault cannot be told from drift", count);
      judgement.excused = 0;
    }
    excused_ += judgement.excused;
    const std::string how =
        bridged.empty() ? "" : "together with the regions before it that are not dumped: ";
    if (std::optional<Finding>& finding = judgement.finding) {
      finding->tensor = region.output;
      finding->detail = how + finding->detail;
      witnesses_.save(*finding, trial);
      judging::blame(region, *finding);
      result_.findings.push_back(std::move(*finding));
    } else {
      region.cause = trial.lean_of(0, chosen.tensor);
      region.verdict = judgement.is_right() ? Verdict::Tested : Verdict::Undecided;
      if (!judgement.is_right()) region.reason = how + judgement.doubt;
    }
    absorbed_.insert(bridged.begin(), bridged.end());
    if (region.verdict != Verdict::Undecided) covered_.insert(bridged.begin(), bridged.end());
  }

  // The regions whose outputs are missing are judged as part of this piece.
  std::vector<ValueId> missing_in(const Piece& piece) const {
    std::vector<ValueId> missing = piece.inside;
    std::erase_if(missing, [&](ValueId id) { return !missing_.contains(id); });
    return missing;
  }

  // The most Qs on any path through these values, which are in the model's order.
  int quantizers_in_a_row(const std::vector<ValueId>& values) const {
    std::map<ValueId, int> depths;
    int deepest = 0;
    for (const ValueId id : values) {
      int depth = 0;
      for (const ValueId input : region_of(graph(), id).inputs)
        depth = std::max(depth, depths[input]);
      depths[id] = depth + (is_any_of<op::Quantize>(graph().producer(id).op) ? 1 : 0);
      deepest = std::max(deepest, depths[id]);
    }
    return deepest;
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
      std::vector<Tensor> expected;
      std::vector<Tensor> actual;
      for (const ValueId id : graph().outputs) {
        expected.push_back(exact[id]);
        actual.push_back(dumped_[id]);
      }
      std::ranges::move(judging::notes_on_drift(model_, expected, actual),
                        std::back_inserter(result_.notes));
    } catch (const Error& error) {
      result_.notes.push_back(fmt::format("Drift is not known: {}.", error.what()));
    }
  }

  // By ValueId: whether a value comes from a Q, and neither is a Q's output nor leads to one.
  std::vector<bool> after_the_last_q() const {
    std::vector<bool> after(graph().values.size());
    for (const Node& node : graph().nodes) {
      after[node.output] =
          !graph().values[node.output].constant &&
          (is_any_of<op::Quantize>(node.op) ||
           std::ranges::any_of(node.inputs, [&](ValueId id) -> bool { return after[id]; }));
    }
    std::vector<bool> before(after.size());
    for (const Node& node : graph().nodes | std::views::reverse) {
      if (!before[node.output] && !is_any_of<op::Quantize>(node.op)) continue;
      after[node.output] = false;
      for (const ValueId id : node.inputs) before[id] = true;
    }
    return after;
  }

  void list_regions() {
    const std::vector<bool> is_tail = after_the_last_q();
    for (auto& [id, region] : regions_) {
      if (absorbed_.contains(id)) continue;
      if (missing_.contains(id) && is_tail[id] && dump_.find(id).candidates.empty()) {
        tail_.push_back(cutter_.name_of(id));
        continue;
      }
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
    if (!tail_.empty())
      note(
          "Tensors after the last Q that are not dumped and so not judged, such as " + tail_.back(),
          tail_.size());
    note("Files read as channels-last", channels_last_);
    note("Files read as dequantized codes", dequantized_);
    note("Files read as codes of the other sign, 128 apart", other_sign_);
    note("Tensors with several readings, of which the closest to the exact result was taken",
         by_agreement_);
    if (excused_ > 0) notes.push_back(judging::note_on_excused(excused_, options_.max_ulp));
    if (!folder_.unknown.empty())
      note("Files that fit no tensor, such as " + folder_.unknown[0], folder_.unknown.size());
  }

  const Model& model_;
  const DumpCheckOptions& options_;
  const dump::Folder folder_;
  const std::vector<InputFacts> given_;
  const Program program_;
  const Cutter cutter_;
  const dump::Dump dump_;
  judging::Witnesses witnesses_;
  Tensors dumped_;
  const std::vector<bool> discrete_;
  std::map<ValueId, std::vector<Candidate>> unsettled_;
  std::map<ValueId, CheckedRegion> regions_;
  std::set<ValueId> missing_;      // No file is theirs.
  std::set<ValueId> absorbed_;     // Missing, and judged with a later region.
  std::set<ValueId> covered_;      // Those of them for which that gave a verdict.
  std::vector<std::string> tail_;  // Missing, and after the last Q.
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
