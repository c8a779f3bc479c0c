#include "fuzz/rewriter_judge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "driver/check_pair.hpp"
#include "driver/judging/trial.hpp"
#include "fuzz/exports.hpp"
#include "fuzz/reach.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"

namespace exactq::fuzz {
namespace {

constexpr const char* kLoweredFile = "lowered.onnx";
// A trial takes a rewrite and a proof.
constexpr int64_t kMostRewrites = 2000;

// The sample as a file would give it to a compiler, with every shape declared. Nothing if it is
// invalid, as the shrinker's attempts can be, or has no meaning.
std::optional<Sample> fit_for_rewriting(const Sample& given, Reach& reach) {
  try {
    Sample sample = with_static_shapes(given);
    const judging::Trial trial(sample.model, sample.inputs);
    // Shrinking would otherwise end at constants, which a compiler may only fold.
    if (trial.regions().empty()) return std::nullopt;
    for (size_t i = 0; i < sample.model.outputs.size(); ++i) {
      const Shape& shape = trial.exact(i).shape();
      sample.model.outputs[i].shape.emplace(shape.begin(), shape.end());
    }
    note_model(sample, trial.graph(), reach);
    for (const Region& region : trial.regions())
      note_output(trial.graph(), region, trial.tensors(), reach);
    return sample;
  } catch (const Error&) {
    ++reach.meaningless_graphs;
    return std::nullopt;
  }
}

Finding refutation(const Check& check, const Sample& sample) {
  const CheckedRegion& region =
      *std::ranges::find(check.regions, Verdict::Refuted, &CheckedRegion::verdict);
  Finding finding{Finding::Mismatch,
                  fmt::format("wrong rewrite of {}", fmt::join(region.operators, "+")),
                  {fmt::format("at {}, {}", region.output, region.reason)},
                  sample};
  if (!region.cause.empty()) finding.detail.push_back("cause: " + region.cause);
  return finding;
}

std::optional<Finding> judge_lowering(const Sample& sample, std::string_view lowered,
                                      int64_t max_ulp, Reach& reach) {
  try {
    const Check check =
        check_pair(sample.model, parse_model(lowered), sample.inputs, {.max_ulp = max_ulp});
    if (check.verdict == Verdict::Refuted) return refutation(check, sample);
    ++(check.verdict == Verdict::Proved ? reach.proved_graphs : reach.undecided_graphs);
  } catch (const BadInput& error) {
    return Finding{
        Finding::Failure, "invalid rewrite: " + generalized(error.what()), {error.what()}, sample};
  } catch (const Error&) {
    ++reach.undecided_graphs;
  }
  return std::nullopt;
}

}  // namespace

Judge rewriter_judge(Rewriter rewriter, int64_t max_ulp) {
  const std::string replay =
      fmt::format("check {{0}}/model.onnx {{0}}/{} --input-dir {{0}}/test_data_set_0 --max-ulp {}",
                  kLoweredFile, max_ulp);
  return [rewriter = std::move(rewriter), max_ulp, replay](const Sample& given,
                                                           Reach& reach) -> std::optional<Finding> {
    const std::optional<Sample> sample = fit_for_rewriting(given, reach);
    std::optional<Model> lowered;
    try {
      if (sample) lowered = rewriter(sample->model);
    } catch (const std::exception& error) {
      // There is no lowered model, so the replay can only show that the original is valid.
      return failure(error, *sample, "replay {0}");
    }
    if (!lowered) {
      ++reach.unsupported_graphs;
      return std::nullopt;
    }
    std::string bytes = serialize_model(*lowered);
    std::optional<Finding> finding = judge_lowering(*sample, bytes, max_ulp, reach);
    if (finding) {
      finding->replay = replay;
      finding->files[kLoweredFile] = std::move(bytes);
      finding->most_trials = kMostRewrites;
    }
    return finding;
  };
}

}  // namespace exactq::fuzz
