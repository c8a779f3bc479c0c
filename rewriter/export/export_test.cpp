#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "driver/cases.hpp"
#include "driver/exporting/region.hpp"
#include "driver/inputs.hpp"
#include "driver/program.hpp"
#include "driver/rewrite.hpp"
#include "driver/session.hpp"
#include "fuzz/generators/generate.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/ulp.hpp"
#include "oracle/oracle.hpp"

namespace exactq::exporter {
namespace {

using NamedTensors = std::map<std::string, Tensor>;

NamedTensors run_on_oracle(const Model& model, const std::vector<Tensor>& inputs) {
  NamedTensors all;
  Session session(model, {.engine = EngineKind::Oracle});
  for (auto& [name, tensor] : session.run_keeping_all(inputs)) all[name] = std::move(tensor);
  return all;
}

// Cuts the export behind each lowered region, so that the next starts from the exact tensor.
// Returns how many regions were compared.
int64_t expect_bounds(const Rewritten& result, const NamedTensors& exact,
                      std::vector<Tensor> inputs) {
  Model cut = parse_model(serialize_model(result.model));
  cut.outputs.clear();
  std::map<std::string, int64_t> bounds;
  for (const ExportedRegion& region : result.report.regions) {
    if (region.lowered) bounds[region.output] = region.bound_ulp.value();
  }
  std::vector<std::string> names;
  for (ModelNode& node : cut.nodes) {
    for (std::string& name : node.outputs) {
      if (!bounds.contains(name)) continue;
      inputs.push_back(exact.at(names.emplace_back(name)));
      cut.inputs.push_back({name, inputs.back().type()});
      cut.outputs.push_back({name += "/cut", inputs.back().type()});
    }
  }
  const std::vector<Tensor> outputs = Session(cut, {.engine = EngineKind::Oracle}).run(inputs);
  for (size_t i = 0; i < names.size(); ++i) {
    const Tensor& expected = exact.at(names[i]);
    EXPECT_EQ(outputs[i].shape(), expected.shape()) << names[i];
    if (outputs[i].shape() != expected.shape()) continue;
    EXPECT_LE(difference_between(expected, outputs[i]).max_ulp, bounds[names[i]]) << names[i];
  }
  return std::ssize(names);
}

int64_t expect_sound_exports(const Model& model, const std::vector<Tensor>& inputs) {
  const NamedTensors exact = run_on_oracle(model, inputs);
  int64_t compared = 0;
  for (const Target target : {Target::Exact, Target::QLinear}) {
    const Rewritten result = rewrite(model, {.target = target});
    EXPECT_TRUE(target == Target::QLinear || result.report.counts.within_one == 0);
    compared += expect_bounds(result, exact, inputs);
    const std::string bytes = serialize_model(result.model);
    EXPECT_TRUE(serialize_model(rewrite(parse_model(bytes), {.target = target}).model) == bytes)
        << "a second rewrite changed the export";
  }
  return compared;
}

TEST(Export, KeepsItsBoundsOnTheCorpus) {
  int64_t compared = 0;
  for (const auto& folder : find_cases(EXACTQ_SOURCE_DIR "/corpus")) {
    SCOPED_TRACE(folder.string());
    const Case each = load_case(folder);
    compared += expect_sound_exports(each.model, each.data_sets[0].inputs);
  }
  EXPECT_GE(compared, 60);
}

TEST(Export, KeepsItsBoundsOnGeneratedModels) {
  int64_t compared = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    fuzz::Choices choices(seed);
    const fuzz::Sample sample = fuzz::generate(choices);
    try {
      run_on_oracle(sample.model, sample.inputs);
      resolve(sample.model, read_inputs(sample.model, {}), oracle::evaluate);
    } catch (const BadInput&) {
      continue;  // These inputs have no meaning, or decide a shape.
    }
    compared += expect_sound_exports(sample.model, sample.inputs);
  }
  EXPECT_GE(compared, 200);
}

TEST(Export, RunsItsNodesAtOtherSizesAndFindsWhatIsWrongThere) {
  ModelBuilder builder;
  const std::string x = builder.input("x", DataType::UInt8, {1});
  builder.model().inputs[0].shape = std::vector<Dimension>{"length"};
  const std::string negated = builder.node("Neg", {builder.dequantize(x, 1, DataType::UInt8)});
  builder.output(builder.quantize(negated, 1, DataType::UInt8, 255), DataType::UInt8);
  const Model& model = builder.model();
  const Graph graph = resolve(model, read_inputs(model, {}), oracle::evaluate).graph;
  const Source source(model, graph);
  const Region region = regions_of(graph)[0];
  const auto plan = lower_region(graph, region, {}, rewriter::Goal::IntegersOnly).plan;
  const ExportTrial trial(source, graph);

  const Fragment right = emit(source, region, *plan, Target::Exact).fragment;
  EXPECT_EQ(trial.excess(region, *plan, right, 0), std::nullopt);
  const auto followed_by = [&](const std::string& op_type, const Tensor& operand) {
    Fragment wrong = right;
    ModelBuilder more(right.body);
    wrong.result = more.node(op_type, {right.result, more.constant(operand)});
    wrong.body = more.model();
    return wrong;
  };
  const Fragment capped = followed_by("Min", Tensor::of_integers(DataType::UInt8, {}, {254}));
  EXPECT_NE(trial.excess(region, *plan, capped, 0), std::nullopt);
  EXPECT_EQ(trial.excess(region, *plan, capped, 1), std::nullopt);
  const Tensor size = Tensor::of_integers(DataType::Int64, {1}, graph.values[0].shape);
  EXPECT_NE(trial.excess(region, *plan, followed_by("Expand", size), 0), std::nullopt);
}

}  // namespace
}  // namespace exactq::exporter
