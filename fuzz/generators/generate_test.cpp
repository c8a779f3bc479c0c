#include "fuzz/generators/generate.hpp"

#include <gtest/gtest.h>

#include "fuzz/campaign.hpp"
#include "fuzz/differential.hpp"
#include "graph/files.hpp"

namespace exactq::fuzz {
namespace {

const Fuzzing& campaign() {
  static const Fuzzing result =
      run_campaign({.graphs = 5000, .folder = testing::TempDir() + "exactq-findings"},
                   differential_judge(engines_on(available_isas()), 4));
  return result;
}

TEST(Generator, FindsNothingOnAnyIsa) {
  for (const Fuzzing::Group& group : campaign().findings)
    ADD_FAILURE() << group.finding.cause << ": " << group.finding.replay;
  EXPECT_EQ(campaign().graphs, 5000);
}

TEST(Generator, UsesEverySupportedOperator) {
  for (const SupportedOperator& entry : supported_operators()) {
    const std::string name =
        std::string(entry.domain) + (entry.domain.empty() ? "" : ".") + std::string(entry.op_type);
    EXPECT_TRUE(campaign().reach.operators.contains(name)) << name;
  }
}

TEST(Generator, ReachesEveryTypeOfCodeAndEveryMethod) {
  for (const char* type : {"uint8", "int8", "uint16", "int16", "uint4", "int4", "uint2", "int2",
                           "int32", "float16", "bfloat16", "float8e4m3fn", "float8e4m3fnuz",
                           "float8e5m2", "float8e5m2fnuz", "float4e2m1", "float8e8m0"}) {
    EXPECT_TRUE(campaign().reach.types.contains(type)) << type;
  }
  for (const char* method : {"integer", "table", "enclosure", "ieee"})
    EXPECT_TRUE(campaign().reach.methods.contains(method)) << method;
}

TEST(Generator, MakesInformativeGraphs) {
  const Reach& reach = campaign().reach;
  EXPECT_GT(campaign().per_graph(reach.nodes), 8);
  EXPECT_GT(campaign().per_graph(reach.elements), 500);
  EXPECT_GT(campaign().per_graph(reach.ties), 1);
  EXPECT_LT(ratio(reach.saturated_codes, reach.codes), 0.1);
  EXPECT_LT(ratio(reach.constant_outputs, reach.outputs), 0.1);
  EXPECT_LT(campaign().per_graph(reach.meaningless_graphs), 0.01);
  EXPECT_LT(campaign().per_graph(reach.undecided_graphs), 0.001);
}

TEST(Generator, DependsOnTheSeedAndTheNumberAlone) {
  const auto text = [](uint64_t seed, uint64_t number) {
    return serialize_model(sample_of(seed, number).model);
  };
  EXPECT_EQ(text(3, 7), text(3, 7));
  EXPECT_NE(text(3, 7), text(3, 8));
  EXPECT_NE(text(3, 7), text(4, 7));
}

TEST(Generator, MakesAValidModelFromNoBytes) {
  Choices choose(std::span<const uint8_t>{});
  const Sample sample = generate(choose);
  EXPECT_EQ(Program(sample.model, sample.inputs).run_oracle(sample.inputs).size(), 1);
}

}  // namespace
}  // namespace exactq::fuzz
