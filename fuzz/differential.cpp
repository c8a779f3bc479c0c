#include "fuzz/differential.hpp"

#include <fmt/format.h>

#include "driver/describe.hpp"
#include "fuzz/edits.hpp"
#include "fuzz/explain.hpp"
#include "fuzz/reach.hpp"
#include "fuzz/steer.hpp"
#include "graph/error.hpp"
#include "graph/ulp.hpp"

namespace exactq::fuzz {
namespace {

constexpr const char* kReplay = "replay {0} --isa all";
constexpr const char* kVerify = "verify {0}/model.onnx --input-dir {0}/test_data_set_0 --isa all";

using MaybeFinding = std::optional<Finding>;

// The oracle reached its limit of work, so there is nothing to compare with.
struct NoVerdict {};

// An empty result stands for no meaning.
template <class Compute>
auto unless_meaningless(Compute compute) -> decltype(compute()) {
  try {
    return compute();
  } catch (const NoMeaning&) {
    return {};
  }
}

std::optional<std::string> disagreement(const Tensor& expected, const Tensor& actual) {
  if (expected && actual)
    return expected == actual ? std::nullopt : describe_difference(expected, actual);
  if (!expected && !actual) return std::nullopt;
  return expected ? "it finds no meaning, where the oracle has a result"
                  : "it has a result, where the oracle finds no meaning";
}

class Comparison {
 public:
  Comparison(const Sample& sample, Reach& reach)
      : sample_(sample),
        reach_(reach),
        program_(sample.model, sample.inputs),
        exact_(initial_tensors(graph(), sample.inputs)) {}

  MaybeFinding run(const CandidateMaker& make_candidates, bool proves) {
    note_model(sample_, graph(), reach_);
    candidates_ = make_candidates(program_);
    bool has_meaning = true;
    for (size_t i = 0; i < program_.regions().size() && has_meaning; ++i) {
      Tensor expected = oracle_output(i, exact_);
      if (MaybeFinding finding = compare_region(i, exact_, expected)) return finding;
      has_meaning = static_cast<bool>(expected);
      if (!has_meaning) break;
      exact_[region(i).output] = std::move(expected);
      note_output(graph(), region(i), exact_, reach_);
      const Lowered& lowered = program_.lowered(i, exact_);
      if (!lowered.plan) {
        note_refusal(lowered.refusal, reach_);
        continue;
      }
      note_method(method_of(*lowered.plan), reach_);
      if (MaybeFinding finding = compare_at_ties(i, *lowered.plan)) return finding;
      if (MaybeFinding finding = proves ? prove(i) : std::nullopt) return finding;
    }
    reach_.meaningless_graphs += has_meaning ? 0 : 1;
    reach_.proved_graphs += proves ? 1 : 0;
    return compare_model(has_meaning);
  }

 private:
  const Graph& graph() const { return program_.graph(); }
  const Region& region(size_t i) const { return program_.regions()[i]; }

  Tensor oracle_output(size_t i, const Tensors& tensors) {
    try {
      return unless_meaningless([&] { return program_.evaluate(i, tensors); });
    } catch (const Undecided&) {
      throw NoVerdict();
    }
  }

  std::string summary_of(size_t i) {
    RegionResult result =
        describe_region(sample_.model, graph(), region(i), program_.lowered(i, exact_));
    std::ranges::sort(result.operators);
    result.operators.erase(std::ranges::unique(result.operators).begin(), result.operators.end());
    return fmt::format("{} ({})", fmt::join(result.operators, ", "),
                       result.lowered ? result.method : "not lowered");
  }

  // The sample with the region's integer inputs fed from `tensors`, and the region as its output.
  Sample isolated(size_t i, const Tensors& tensors) const {
    Sample result = sample_;
    for (const ValueId id : region(i).inputs) {
      if (is_steerable(graph().values[id]) && !graph().values[id].name.empty())
        feed(result, graph().values[id].name, tensors[id]);
    }
    if (const Value& output = graph().values[region(i).output]; !output.name.empty())
      result.model.outputs = {{output.name, output.type}};
    prune(result);
    return result;
  }

  MaybeFinding compare_region(size_t i, const Tensors& tensors, const Tensor& expected) {
    for (const auto& candidate : candidates_) {
      const Tensor actual = unless_meaningless([&] { return candidate->run_region(i, tensors); });
      const std::optional<std::string> difference = disagreement(expected, actual);
      if (!difference) continue;
      const bool of_values = expected && actual;
      Finding finding{
          of_values ? Finding::Mismatch : Finding::Meaning,
          fmt::format("{} in {}", of_values ? "mismatch" : "disputed meaning", summary_of(i)),
          {fmt::format("at {}, {}", main_node(graph(), region(i)).label,
                       sides(i, tensors, expected)),
           fmt::format("{}: {}", candidate->name(), *difference)},
          isolated(i, tensors),
          of_values ? kReplay : kVerify};
      if (of_values && expected.shape() == actual.shape() && expected.type() == actual.type()) {
        int64_t first = 0;
        while (ulp_distance(expected, actual, first) == 0) ++first;
        finding.detail.push_back(describe_rounding(graph(), region(i), tensors, first));
        std::erase(finding.detail, "");
      }
      return finding;
    }
    return std::nullopt;
  }

  std::string sides(size_t i, const Tensors& tensors, const Tensor& expected) {
    std::vector<std::string> words;
    for (const auto& candidate : candidates_) {
      const Tensor actual = unless_meaningless([&] { return candidate->run_region(i, tensors); });
      words.push_back(fmt::format("{} {} the oracle", candidate->name(),
                                  disagreement(expected, actual) ? "differs from" : "agrees with"));
    }
    return fmt::format("{}", fmt::join(words, "; "));
  }

  MaybeFinding compare_at_ties(size_t i, const plan::Plan& plan) {
    const auto rounds = [](const plan::Step& step) {
      return std::holds_alternative<plan::Requantize>(step.action);
    };
    // No case could feed a tensor that lies inside a node.
    const auto is_hidden = [&](ValueId id) {
      return is_steerable(graph().values[id]) && graph().values[id].name.empty();
    };
    if (std::ranges::none_of(plan.steps, rounds) ||
        std::ranges::any_of(region(i).inputs, is_hidden))
      return std::nullopt;

    if (!random_) random_.emplace(sample_.seed);
    const Steered steered = steered_to_ties(graph(), region(i), plan, exact_, *random_);
    if (steered.ties == 0) return std::nullopt;
    reach_.ties += steered.ties;
    return compare_region(i, steered.tensors, oracle_output(i, steered.tensors));
  }

  MaybeFinding prove(size_t i) {
    const prover::Proof proof =
        prove_region(graph(), region(i), exact_, program_.lowered(i, exact_).plan);
    if (proof.verdict == prover::Proof::Proved) return std::nullopt;
    return Finding{Finding::Unproved,
                   fmt::format("unproved plan: {}", generalized(proof.reason)),
                   {fmt::format("at {}, the plan of {} is {}", main_node(graph(), region(i)).label,
                                summary_of(i),
                                proof.verdict == prover::Proof::Refuted ? "refuted" : "undecided"),
                    proof.reason},
                   isolated(i, exact_),
                   kVerify};
  }

  // With no tensor to keep, an engine may fuse regions and choose its own layouts.
  MaybeFinding compare_model(bool has_meaning) {
    for (const auto& candidate : candidates_) {
      const std::vector<Tensor> outputs =
          unless_meaningless([&] { return candidate->run(sample_.inputs); });
      for (size_t i = 0; i < graph().outputs.size(); ++i) {
        const Tensor expected = has_meaning ? exact_[graph().outputs[i]] : Tensor();
        const Tensor actual = outputs.empty() ? Tensor() : outputs[i];
        const std::optional<std::string> difference = disagreement(expected, actual);
        if (!difference) continue;
        const bool of_values = expected && actual;
        return Finding{of_values ? Finding::Mismatch : Finding::Meaning,
                       fmt::format("{} in a whole model, whose regions agree",
                                   of_values ? "mismatch" : "disputed meaning"),
                       {fmt::format("at output {}, {} differs from the oracle",
                                    sample_.model.outputs[i].name, candidate->name()),
                        *difference},
                       sample_,
                       of_values ? kReplay : kVerify};
      }
    }
    return std::nullopt;
  }

  const Sample& sample_;
  Reach& reach_;
  Program program_;
  Tensors exact_;
  Candidates candidates_;
  std::optional<std::mt19937_64> random_;  // Costly to seed, and not always needed.
};

}  // namespace

Judge differential_judge(CandidateMaker make_candidates, uint64_t prove_one_in) {
  return [make_candidates = std::move(make_candidates), prove_one_in](
             const Sample& sample, Reach& reach) -> MaybeFinding {
    try {
      return Comparison(sample, reach)
          .run(make_candidates, prove_one_in != 0 && sample.seed % prove_one_in == 0);
    } catch (const NoVerdict&) {
      ++reach.undecided_graphs;
      return std::nullopt;
    } catch (const std::exception& error) {
      return failure(error, sample, kVerify);
    }
  };
}

}  // namespace exactq::fuzz
