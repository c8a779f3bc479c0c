#include "api/fuzzing.hpp"

#include <gmock/gmock.h>

#include "driver/check_pair.hpp"
#include "driver/rewrite.hpp"
#include "graph/files.hpp"
#include "graph/test_support.hpp"
#include "kernels/isa.hpp"

namespace exactq {
namespace {

using testing::HasSubstr;

class FuzzRewriter : public test::InTemporaryFolder {
 protected:
  Fuzzing fuzz(const Rewriter& rewriter) const {
    return fuzz_rewriter(rewriter, {.graphs = 200, .folder = folder_});
  }
};

TEST_F(FuzzRewriter, FindsNothingInARightOne) {
  const Fuzzing result = fuzz([](const Model& model) { return rewrite(model, {}).model; });
  EXPECT_EQ(result.verdict(), Verdict::Tested);
  EXPECT_GT(result.reach.proved_graphs, 150);
}

TEST_F(FuzzRewriter, ShrinksAWrongResultToACaseThatShowsIt) {
  const Fuzzing result = fuzz([](Model model) {
    for (ModelNode& node : model.nodes) {
      if (node.op_type == "LeakyRelu") node.attributes.clear();
    }
    return model;
  });
  ASSERT_EQ(result.verdict(), Verdict::Refuted);
  const SavedFinding& finding = result.findings.front().finding;
  EXPECT_EQ(finding.cause, "wrong rewrite of LeakyRelu");
  EXPECT_LE(finding.nodes, 3);
  const Check check = check_pair(load_model(finding.path + "/model.onnx"),
                                 load_model(finding.path + "/lowered.onnx"),
                                 {.inputs = {.directory = finding.path + "/test_data_set_0"}});
  EXPECT_EQ(check.verdict, Verdict::Refuted);
}

TEST_F(FuzzRewriter, ReportsAnInvalidResult) {
  const Fuzzing result = fuzz([](Model model) {
    model.nodes.push_back({"Relu", {"nowhere"}, {"unused"}});
    return model;
  });
  ASSERT_EQ(result.verdict(), Verdict::Refuted);
  EXPECT_THAT(result.findings.front().finding.cause, HasSubstr("invalid rewrite"));
  EXPECT_THAT(result.findings.front().finding.detail.at(0), HasSubstr("nowhere"));
}

TEST_F(FuzzRewriter, ReportsAnException) {
  const Fuzzing result = fuzz([](const Model&) -> Model { throw std::logic_error("no pattern"); });
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].finding.cause, "exception: no pattern");
}

TEST_F(FuzzRewriter, DoesNotPassOneThatDeclinesEverything) {
  EXPECT_EQ(fuzz([](const Model&) { return std::nullopt; }).verdict(), Verdict::Undecided);
}

TEST(FuzzEngine, TakesEveryInstructionSet) {
  const Fuzzing result = fuzz_engine({.graphs = 20});
  EXPECT_EQ(result.verdict(), Verdict::Tested);
  EXPECT_EQ(result.engines.size(), available_isas().size());
}

TEST(FuzzRuntime, RefusesToRunWithoutOne) { EXPECT_THROW(fuzz_runtime({}), BadInput); }

}  // namespace
}  // namespace exactq
