#include "fuzz/campaign.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "driver/cases.hpp"
#include "driver/replay.hpp"
#include "driver/threads.hpp"
#include "fuzz/differential.hpp"
#include "fuzz/findings.hpp"
#include "fuzz/signals.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/interruption.hpp"

namespace exactq::fuzz {
namespace {

namespace fs = std::filesystem;

// The oracle, with one thing wrong.
class Impostor : public Candidate {
 public:
  enum Flaw : uint8_t { WrongConv, WrongModel, AcceptsAnything };

  Impostor(Program& program, Flaw flaw) : program_(program), flaw_(flaw) {}

  std::string_view name() const override { return "impostor"; }

  Tensor run_region(size_t index, const Tensors& tensors) override {
    const Graph& graph = program_.graph();
    const Region& region = program_.regions()[index];
    const Tensor zeros =
        Tensor::zeros(graph.values[region.output].type, graph.values[region.output].shape);
    const auto is_conv = [&](NodeId node) { return graph.nodes[node].label.ends_with("(Conv)"); };
    try {
      const Tensor right = program_.evaluate(index, tensors);
      return flaw_ == WrongConv && std::ranges::any_of(region.nodes, is_conv) ? zeros : right;
    } catch (const NoMeaning&) {
      if (flaw_ != AcceptsAnything) throw;
      return zeros;
    }
  }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) override {
    std::vector<Tensor> outputs = program_.run_oracle(inputs);
    if (flaw_ == WrongModel) outputs[0] = Tensor::zeros(outputs[0].type(), outputs[0].shape());
    return outputs;
  }

 private:
  Program& program_;
  Flaw flaw_;
};

Judge judge_of(Impostor::Flaw flaw) {
  const auto make = [flaw](Program& program) {
    Candidates candidates;
    candidates.push_back(std::make_unique<Impostor>(program, flaw));
    return candidates;
  };
  return differential_judge(make, 0);
}

class Campaigns : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  Fuzzing run(const Judge& judge, int64_t graphs, size_t causes = 50, int threads = 1) const {
    Fuzzing result;
    with_threads(threads, [&] {
      result = run_campaign({.graphs = graphs, .causes = causes, .folder = folder}, judge);
    });
    return result;
  }

  const fs::path folder = testing::TempDir() + "exactq-campaign-" + std::to_string(getpid());
};

TEST_F(Campaigns, GroupFindingsAndSaveThemWithTheOraclesOutputs) {
  const Fuzzing result = run(judge_of(Impostor::WrongConv), 100);
  EXPECT_EQ(result.verdict(), Verdict::Refuted);
  int64_t times = 0;
  for (const Fuzzing::Group& group : result.findings) {
    times += group.count;
    EXPECT_LE(group.finding.nodes, 6);
    EXPECT_TRUE(group.finding.detail[0].starts_with("at Conv")) << group.finding.detail[0];
  }
  EXPECT_GT(times, 3 * std::ssize(result.findings));
  EXPECT_EQ(replay({folder}, {.engines = {{}}}).passed, std::ssize(result.findings));
}

TEST_F(Campaigns, CompareWholeModelsToo) {
  const Fuzzing result = run(judge_of(Impostor::WrongModel), 10, 1);
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].finding.cause, "mismatch in a whole model, whose regions agree");
}

TEST_F(Campaigns, RequireInputsWithNoMeaningToBeRefused) {
  const Fuzzing result = run(judge_of(Impostor::AcceptsAnything), 5000, 1);
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_TRUE(result.findings[0].finding.cause.starts_with("disputed meaning"));
}

TEST_F(Campaigns, ReachTheSameOnAnyNumberOfThreads) {
  const Judge judge = differential_judge(engines_on({best_isa()}), 0);
  const Reach alone = run(judge, 200).reach;
  const Reach together = run(judge, 200, 50, 2).reach;
  EXPECT_EQ(alone.operators, together.operators);
  EXPECT_EQ(alone.ties, together.ties);
}

std::vector<std::tuple<std::string, uint64_t, int64_t>> summary_of(const Fuzzing& result) {
  std::vector<std::tuple<std::string, uint64_t, int64_t>> summary;
  for (const Fuzzing::Group& group : result.findings)
    summary.emplace_back(group.finding.cause, group.graph, group.count);
  return summary;
}

TEST_F(Campaigns, FindTheSameWhenAnEarlierGraphTakesLonger) {
  if (arena_size(2) < 2) GTEST_SKIP() << "this needs two cores";
  const Judge judge = judge_of(Impostor::WrongConv);
  const Fuzzing alone = run(judge, 100);
  fs::remove_all(folder);

  const std::string slow = serialize_model(sample_of(0, alone.findings.at(0).graph).model);
  const std::string last = serialize_model(sample_of(0, 99).model);
  std::atomic<bool> is_at_last = false;
  const Judge delaying = [&](const Sample& sample, Reach& reach) {
    const std::string model = serialize_model(sample.model);
    if (model == last) is_at_last = true;
    while (model == slow && !is_at_last) std::this_thread::yield();
    return judge(sample, reach);
  };
  EXPECT_EQ(summary_of(run(delaying, 100, 50, 2)), summary_of(alone));
  EXPECT_EQ(find_cases(folder).size(), alone.findings.size());
}

TEST_F(Campaigns, SaveAFindingThatIsInterruptedWhileItIsShrunk) {
  const Judge judge = judge_of(Impostor::WrongConv);
  std::atomic<bool> has_found = false;
  const Judge hanging = [&](const Sample& sample, Reach& reach) {
    while (has_found) allow_interruption();
    std::optional<Finding> finding = judge(sample, reach);
    has_found = finding.has_value();
    return finding;
  };
  const InterruptionScope scope([&] { return bool{has_found}; });
  EXPECT_THROW(run(hanging, 100), Interrupted);
  EXPECT_EQ(find_cases(folder).size(), 1);
}

TEST_F(Campaigns, KeepAnotherFindingOfTheSameGraph) {
  std::string cause;
  const Judge judge = [&](const Sample& sample, Reach&) {
    return Finding{.kind = Finding::Mismatch, .cause = cause, .sample = sample, .most_trials = 0};
  };
  for (const char* each : {"one", "another", "one", "another"}) {
    cause = each;
    run(judge, 1);
  }
  EXPECT_EQ(find_cases(folder), (std::vector{folder / "finding-0-0", folder / "finding-0-0~2"}));
}

TEST_F(Campaigns, NameTheGraphOfACrash) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  int rest = 5;
  const Judge crashing = [&](const Sample&, Reach&) -> std::optional<Finding> {
    if (rest-- == 0) std::raise(SIGSEGV);
    return std::nullopt;
  };
  EXPECT_DEATH((handle_signals(), run(crashing, 10)), "--seed 0 --first 5 --graphs 1");
}

TEST_F(Campaigns, ShrinkACaseToOneElementOfOneNode) {
  uint64_t number = 0;
  Reach ignored;
  const Judge judge = judge_of(Impostor::WrongConv);
  while (sample_of(0, number).model.nodes.size() < 20 || !judge(sample_of(0, number), ignored))
    ++number;
  save_sample(sample_of(0, number), folder / "large");

  const Shrinking result = shrink_case(folder / "large", folder / "small", judge);
  ASSERT_TRUE(result.finding);
  EXPECT_EQ(result.finding->nodes, 1);
  EXPECT_EQ(load_case(folder / "small").data_sets[0].outputs[0].size(), 1)
      << testing::PrintToString(result.finding->listing);
  EXPECT_THROW(shrink_case(folder / "large", folder / "small", judge), BadInput);
  EXPECT_FALSE(
      shrink_case(folder / "large", folder / "none", judge_of(Impostor::AcceptsAnything)).finding);
}

TEST(Judge, TakesARejectedModelForAFinding) {
  Sample sample = sample_of(0, 0);
  sample.model.nodes.back().op_type = "Unheard";
  Reach ignored;
  const std::optional<Finding> finding =
      differential_judge(engines_on({best_isa()}), 0)(sample, ignored);
  ASSERT_TRUE(finding);
  EXPECT_EQ(finding->kind, Finding::Failure);
}

TEST(Causes, LoseTheirNamesAndNumbers) {
  EXPECT_EQ(generalized("conv_3 (Conv): input 'x_1' has shape [1, 20] of uint8"),
            "(Conv): input has shape N of uint8");
}

}  // namespace
}  // namespace exactq::fuzz
