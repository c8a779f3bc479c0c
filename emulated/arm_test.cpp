#include <gtest/gtest.h>

#include "driver/replay.hpp"
#include "fuzz/campaign.hpp"
#include "fuzz/differential.hpp"
#include "graph/error.hpp"

namespace exactq {
namespace {

void expect_corpus_replays(const SessionOptions& engine) {
  const Replay result =
      replay({EXACTQ_SOURCE_DIR "/corpus"}, {.engines = {engine}, .strict = true});
  EXPECT_FALSE(result.cases.empty());
  for (const CaseResult& each : result.cases)
    EXPECT_EQ(each.outcome, CaseResult::Passed) << each.path << ": " << each.detail;
}

TEST(WithDotProducts, NeonIsTheDefault) { EXPECT_EQ(best_isa(), Isa::Neon); }

TEST(WithDotProducts, TheCorpusReplaysOnNeon) { expect_corpus_replays({.isa = Isa::Neon}); }

TEST(WithDotProducts, GeneratedGraphsGiveTheOraclesBits) {
  constexpr int64_t kGraphs = 1500;
  const Fuzzing result =
      fuzz::run_campaign({.seed = 1, .graphs = kGraphs, .folder = "findings"},
                         fuzz::differential_judge(fuzz::engines_on({Isa::Scalar, Isa::Neon}), 64));
  EXPECT_EQ(result.graphs, kGraphs);
  for (const Fuzzing::Group& group : result.findings)
    ADD_FAILURE() << group.finding.cause << ": " << group.finding.path;
}

TEST(WithoutDotProducts, NeonIsRefused) {
  EXPECT_EQ(best_isa(), Isa::Scalar);
  EXPECT_THROW(check_available(Isa::Neon), BadInput);
}

TEST(WithoutDotProducts, TheCorpusReplaysOnScalarKernelsAndTheOracle) {
  expect_corpus_replays({.isa = Isa::Scalar});
  expect_corpus_replays({.engine = EngineKind::Oracle});
}

}  // namespace
}  // namespace exactq
