// The commands that compare two models, or write a second one.
#include <fmt/format.h>

#include <algorithm>

#include "driver/cases.hpp"
#include "driver/check_pair.hpp"
#include "driver/fix.hpp"
#include "fuzz/explain.hpp"
#include "fuzz/verdicts/mutants.hpp"
#include "fuzz/verdicts/truth.hpp"
#include "fuzz/verdicts/verdicts.hpp"
#include "graph/error.hpp"
#include "graph/region.hpp"
#include "graph/ulp.hpp"

namespace exactq::fuzz::verdicts {
namespace {

using exporter::Target;

Bounds bounds_of(const Check& check, const Graph& graph) {
  Bounds bounds;
  if (check.max_ulp == 0) return bounds;
  // A Q that is not listed is missing from the lowering, and may be off by itself.
  for (const Region& region : regions_of(graph)) {
    if (std::holds_alternative<op::Quantize>(graph.producer(region.output).op))
      bounds[graph.values[region.output].name];
  }
  for (const CheckedRegion& region : check.regions) {
    if (region.bound_ulp) bounds[region.output] = std::min(*region.bound_ulp, check.max_ulp);
  }
  return bounds;
}

struct Side {
  Graph graph;
  Tensors values;
};

Side run_side(const Model& model, const std::vector<Tensor>& inputs) {
  Side side{graph_for(model, inputs)};
  side.values = run_plainly(side.graph, inputs);
  return side;
}

// As codes from zero up, since the two sides may differ in signedness; sorted if in layout too.
std::vector<int64_t> steps_of(const Tensor& tensor, bool sorts) {
  const Tensor zero = Tensor::zeros(tensor.type(), tensor.shape());
  const bool is_offset = is_integer(tensor.type()) && bit_width(tensor.type()) <= 16;
  std::vector<int64_t> steps;
  for (int64_t i = 0; i < tensor.size(); ++i)
    steps.push_back(ulp_distance(zero, tensor, i) - (is_offset ? range_of(tensor.type()).low : 0));
  if (sorts) std::ranges::sort(steps);
  return steps;
}

// Runs both sides of a refutation's witness again. They must be too far apart.
std::string flaw_in_witness(const std::filesystem::path& folder, const Model& lowered,
                            int64_t max_ulp) {
  const Case own = load_case(folder);
  const bool has_own_case = std::filesystem::exists(folder / "lowered");
  const Case other =
      has_own_case ? load_case(folder / "lowered", Outputs::Ignored) : Case{lowered, own.data_sets};
  const Side exact = run_side(own.model, own.data_sets[0].inputs);
  if (difference_between(own.data_sets[0].outputs.back(), exact.values[exact.graph.outputs.back()])
          .count > 0)
    return "its witness does not have the exact output";
  Side foreign;
  try {
    foreign = run_side(other.model, other.data_sets[0].inputs);
  } catch (const NoMeaning&) {
    return "";
  }
  for (size_t i = 0; i < own.model.outputs.size(); ++i) {
    const auto named =
        std::ranges::find(other.model.outputs, own.model.outputs[i].name, &Port::name);
    if (named == other.model.outputs.end() && i + 1 < own.model.outputs.size()) continue;
    const Tensor& expected = exact.values[exact.graph.outputs[i]];
    const Tensor& actual =
        foreign.values[named == other.model.outputs.end()
                           ? foreign.graph.outputs.back()
                           : foreign.graph.outputs[named - other.model.outputs.begin()]];
    if (expected.type() != actual.type() || expected.shape() != actual.shape()) {
      // A single long axis has no other layout.
      const bool sorts = expected.shape() != actual.shape() &&
                         std::ranges::count(expected.shape(), expected.size()) == 0;
      if (steps_of(expected, sorts) != steps_of(actual, sorts)) return "";
    } else if (difference_between(expected, actual).max_ulp > max_ulp) {
      return "";
    }
  }
  return "its witness shows no difference past the bound";
}

bool has_flags(const Graph& graph) {
  return std::ranges::any_of(graph.nodes,
                             [&](const Node& node) { return is_flag(graph, node.output); });
}

std::string falsehood_of_refutation(Subject& subject, const Model& lowered, PairOptions options) {
  const ScratchFolder scratch;
  options.witness = scratch.path() / "witness";
  check_pair(subject.model(), lowered, options);
  if (!std::filesystem::exists(options.witness)) return "it has no witness";
  return flaw_in_witness(options.witness, lowered,
                         has_flags(subject.own().graph) ? 0 : options.max_ulp);
}

}  // namespace

void question_check(Subject& subject, Choices& choose, Outcomes& outcomes) {
  const PairOptions options{subject.given(choose.one_in(8)), choose.below(2)};
  const Target target = options.max_ulp == 0 || choose.one_in(2) ? Target::Exact : Target::QLinear;
  Model lowered = choose.one_in(2) ? subject.rewritten(target).model : subject.model();
  const bool is_right = choose.one_in(5);
  if (!is_right) lowered = mutant_of(std::move(lowered), choose);
  if (choose.one_in(3)) lowered = disguised(std::move(lowered), choose);

  const Check check = check_pair(subject.model(), lowered, options);
  std::string falsehood;
  if (check.verdict == Verdict::Proved) {
    falsehood = excess_of(subject, lowered, bounds_of(check, subject.own().graph),
                          subject.within(check.scope), check.scope);
  } else if (check.verdict == Verdict::Refuted) {
    falsehood = is_right ? "the lowering is right at " + check.findings.at(0).tensor
                         : falsehood_of_refutation(subject, lowered, options);
  }
  for (const CheckedRegion& region : check.regions) {
    // The prover was wrong, and only its own execution caught that.
    if (region.reason.find("which is a bug") != std::string::npos) falsehood = region.reason;
  }
  if (!falsehood.empty()) {
    falsehood += fmt::format("; at --max-ulp {}, of this lowering:\n{}", options.max_ulp,
                             fmt::join(listing_of({lowered, subject.sample().inputs}), "\n"));
  }
  outcomes.push_back({"check", check.verdict, falsehood});
}

void question_rewrite(Subject& subject, Choices& choose, Outcomes& outcomes) {
  const auto& [lowered, report] = subject.rewritten(choose.pick({Target::Exact, Target::QLinear}));
  Bounds bounds;
  for (const ExportedRegion& region : report.regions) {
    if (region.lowered) bounds[region.output] = region.bound_ulp;
  }
  // Whatever the verdict and its scope, a model that is written must be right at every size.
  const std::string falsehood = report.verdict == Verdict::Proved && bounds.empty()
                                    ? "nothing was lowered"
                                : report.verdict == Verdict::Refuted
                                    ? "our own export is wrong"
                                    : excess_of(subject, lowered, bounds, subject.everywhere());
  outcomes.push_back({"rewrite", report.verdict, falsehood});
}

void question_fix(Subject& subject, Choices& choose, Outcomes& outcomes) {
  const auto [fixed, report] = fix(subject.model(), {.max_ulp = choose.between(1, 2)});
  if (report.changes.empty()) return;
  Bounds bounds;
  for (const AuditFix::Change& change : report.changes) {
    std::optional<int64_t>& move = bounds.try_emplace(change.output, 0).first->second;
    move = move && change.moves_ulp ? std::optional(*move + *change.moves_ulp) : std::nullopt;
  }
  outcomes.push_back(
      {"fix", Verdict::Proved, excess_of(subject, fixed, bounds, subject.everywhere())});
}

}  // namespace exactq::fuzz::verdicts
