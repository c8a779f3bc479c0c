#include <gtest/gtest.h>
#include <tbb/global_control.h>

#include <thread>

#include "driver/audit.hpp"
#include "driver/check_pair.hpp"
#include "driver/rewrite.hpp"
#include "driver/session.hpp"
#include "driver/threads.hpp"
#include "driver/vectors.hpp"
#include "driver/verify.hpp"
#include "fuzz/campaign.hpp"
#include "fuzz/differential.hpp"
#include "graph/files.hpp"
#include "graph/test_support.hpp"

namespace exactq {
namespace {

// More than a small machine has cores.
constexpr int kThreads = 3;

class Threaded : public test::InTemporaryFolder {
 protected:
  const tbb::global_control most_threads_{tbb::global_control::max_allowed_parallelism, kThreads};
  const Model digits_ = load_model(EXACTQ_SOURCE_DIR "/examples/digits/model.onnx");
  const Tensor image_ = load_tensor(EXACTQ_SOURCE_DIR "/examples/digits/input.npy");
};

void on_own_threads(const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(work, i);
}

// Every operator occurs in these graphs.
TEST_F(Threaded, EngineOracleAndProverAgreeOnGeneratedGraphs) {
  const fuzz::Judge judge = fuzz::differential_judge(fuzz::engines_on({best_isa()}), 1);
  Reach reach;
  with_threads(kThreads, [&] {
    for (uint64_t number = 0; number < 1000; ++number) {
      const std::optional<fuzz::Finding> finding = judge(fuzz::sample_of(0, number), reach);
      EXPECT_FALSE(finding) << "graph " << number << ": " << finding->cause;
    }
  });
}

TEST_F(Threaded, AnErrorInALoopReachesTheCaller) {
  ModelBuilder builder;
  const Shape shape{1 << 16};
  const std::string x = builder.input("x", DataType::Int8, shape);
  const std::string real = builder.node("Log", {builder.dequantize(x, 1, DataType::Int8)});
  builder.output(builder.quantize(real, 1, DataType::Int8), DataType::Int8);
  const Tensor negative = Tensor::of_integers(DataType::Int8, shape, test::Integers(shape[0], -1));
  with_threads(kThreads, [&] {
    for (const EngineKind engine : {EngineKind::Kernels, EngineKind::Oracle})
      EXPECT_THROW(Session(builder.model(), {engine}).run({negative}), NoMeaning);
  });
}

TEST_F(Threaded, EachCallSharesItsRegions) {
  with_threads(kThreads, [&] {
    EXPECT_EQ(verify(digits_, {.isas = available_isas()}).verdict, Verdict::Proved);
    EXPECT_EQ(audit(digits_).verdict, Verdict::Proved);
    EXPECT_EQ(check_pair(digits_, rewrite(digits_, {}).model).verdict, Verdict::Proved);
    EXPECT_FALSE(write_vectors(digits_, folder_ / "vectors").layers.empty());
  });
}

TEST_F(Threaded, CallsShareAModel) {
  on_own_threads([&](int) { EXPECT_EQ(verify(digits_).verdict, Verdict::Proved); });
}

// Each thread has a shape of its own, so the Session is lowered again and again.
TEST_F(Threaded, ThreadsShareASession) {
  ModelBuilder builder;
  const std::string x = builder.input("x", DataType::Int8, {1});
  const std::string real = builder.node("Sigmoid", {builder.dequantize(x, 0.1F, DataType::Int8)});
  builder.output(builder.quantize(real, 0.01F, DataType::Int8), DataType::Int8);
  builder.model().inputs[0].shape = {{"length"}};
  for (const EngineKind engine : {EngineKind::Kernels, EngineKind::Oracle}) {
    Session session(builder.model(), {engine});
    on_own_threads([&](int thread) {
      const Shape shape{100 + thread};
      const Tensor half = Tensor::of_integers(DataType::Int8, shape, test::Integers(shape[0], 50));
      for (int i = 0; i < 20; ++i) {
        EXPECT_EQ(session.run({Tensor::zeros(DataType::Int8, shape)}).at(0), half);
        EXPECT_FALSE(session.execution().engine.empty());
      }
    });
  }
}

TEST_F(Threaded, OutputsOutliveAnotherThreadsRun) {
  const std::vector<Tensor> inputs{image_, Tensor::zeros(image_.type(), image_.shape())};
  Session oracle(digits_, {EngineKind::Oracle});
  const std::vector expected{oracle.run({inputs[0]}), oracle.run({inputs[1]})};
  Session session(digits_);
  on_own_threads([&](int thread) {
    for (int i = 0; i < 20; ++i) EXPECT_EQ(session.run({inputs[thread % 2]}), expected[thread % 2]);
  });
}

TEST_F(Threaded, CampaignGathersFindingsFromAllThreads) {
  const fuzz::Judge exact = fuzz::differential_judge(fuzz::engines_on({best_isa()}), 1);
  const fuzz::Judge judge = [&](const fuzz::Sample& sample, Reach& reach) {
    for (const char* banned : {"Conv", "MatMul", "Relu"}) {
      if (std::ranges::count(sample.model.nodes, banned, &ModelNode::op_type) != 0)
        return std::optional(fuzz::Finding{fuzz::Finding::Failure, banned, {}, sample});
    }
    return exact(sample, reach);
  };
  with_threads(kThreads, [&] {
    const Fuzzing result = fuzz::run_campaign({.graphs = 500, .folder = folder_}, judge);
    EXPECT_EQ(result.threads, kThreads);
    EXPECT_EQ(result.graphs, 500);
    EXPECT_EQ(result.findings.size(), 3);
  });
}

}  // namespace
}  // namespace exactq
