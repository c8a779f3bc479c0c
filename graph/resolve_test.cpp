#include <cmath>

#include "graph/test_support.hpp"

namespace exactq::test {
namespace {

class Resolve : public ::testing::Test, public ModelBuilder {
 protected:
  std::string real_input() { return dequantize(input("codes", Int8, {2, 2}), 0.5F, Int8); }
  std::string real_product() { return node("MatMul", {real_input(), real_input()}); }
  Graph graph() const { return graph_of(*this); }

  // Whether the node that makes `name` takes its input `index` from a Round.
  bool rounds(const std::string& name, int index = 0) const {
    const Graph resolved = graph();
    const NodeId producer = resolved.values[maker(resolved, name).inputs[index]].producer;
    return producer != kNone && std::holds_alternative<op::Round>(resolved.nodes[producer].op);
  }

  template <class Kind = BadInput>
  ::testing::AssertionResult is_refused(const std::vector<std::string>& phrases) const {
    return refuses<Kind>([&] { graph(); }, phrases);
  }
};

TEST_F(Resolve, FloatsAreRealOnlyBelowADequantize) {
  const std::string stored = node("Relu", {input("x", Float32, {2})});
  const std::string real = node("Add", {real_input(), stored});
  const std::string comparison = node("Less", {real, stored});
  const std::string codes = quantize(real, 1, UInt8);
  EXPECT_FALSE(named(graph(), stored).real);
  EXPECT_TRUE(named(graph(), real).real);
  EXPECT_FALSE(named(graph(), comparison).real);
  EXPECT_FALSE(named(graph(), codes).real);
  EXPECT_EQ(count_of<op::Round>(graph()), 0);
}

TEST_F(Resolve, ConsumersShareOneRoundingAndTheOutputNamesIt) {
  const std::string real = real_input();
  const std::string copy = node("Identity", {real});
  const std::string cast = node("Cast", {real}, {{"to", int64_t{10}}});
  const std::string dynamic = node_with_outputs(3, "DynamicQuantizeLinear", {real})[0];
  const std::string exact = node("Relu", {real});
  output(real, Float32);
  output(copy, Float32);
  EXPECT_TRUE(rounds(cast) && rounds(dynamic) && !rounds(exact));
  const Graph resolved = graph();
  EXPECT_EQ(count_of<op::Round>(resolved), 1);
  EXPECT_EQ(&named(resolved, real), &resolved.values[resolved.outputs[0]]);
  EXPECT_EQ(&named(resolved, copy), &resolved.values[resolved.outputs[1]]);
  EXPECT_FALSE(named(resolved, real).real);
}

TEST_F(Resolve, ARealScaleIsRounded) {
  const std::string scale = dequantize(input("s", Int8, {}), 0.1F, Int8);
  EXPECT_TRUE(rounds(node("QuantizeLinear", {real_input(), scale}), 1));
}

TEST_F(Resolve, AProductRoundsWhatComesUnquantizedFromAnother) {
  const auto product_rounds = [&](const std::string& x) {
    return rounds(node("MatMul", {x, real_input()}));
  };
  EXPECT_FALSE(product_rounds(node("Sigmoid", {real_input()})));
  EXPECT_TRUE(product_rounds(node("Relu", {real_product()})));
  EXPECT_TRUE(product_rounds(node("Softmax", {real_input()})));
  EXPECT_TRUE(product_rounds(node("LayerNormalization", {real_input(), scalar(1)})));
  EXPECT_FALSE(product_rounds(dequantize(quantize(real_product(), 1, Int8), 1, Int8)));

  const std::string cast_codes = node("Cast", {real_product()}, {{"to", int64_t{3}}});
  EXPECT_FALSE(product_rounds(dequantize(cast_codes, 1, Int8)));
  const std::string wide = node("Cast", {real_product()}, {{"to", int64_t{6}}});
  EXPECT_TRUE(product_rounds(dequantize(wide, 1, Int32)));
  const std::string scale = node("ReduceMax", {real_product()}, {{"keepdims", int64_t{0}}});
  EXPECT_FALSE(product_rounds(node("DequantizeLinear", {input("w", Int8, {2, 2}), scale})));
  EXPECT_FALSE(product_rounds(node("Reshape", {real_input(), node("Shape", {real_product()})})));
}

TEST_F(Resolve, NegativeAutomaticPaddingIsAmbiguous) {
  const auto ambiguity_at_stride = [&](int64_t stride) {
    output(node("MaxPool", {input("x", Float32, {1, 1, 6})},
                {{"auto_pad", "SAME_UPPER"},
                 {"kernel_shape", std::vector<int64_t>{1}},
                 {"strides", std::vector{stride}}}),
           Float32);
    return graph().ambiguity;
  };
  EXPECT_TRUE(ambiguity_at_stride(2).empty());
  EXPECT_FALSE(ambiguity_at_stride(3).empty());
}

TEST_F(Resolve, ALengthThatFloat32RoundsUpIsAmbiguous) {
  const auto resized = [&](float scale) {
    const std::string scales = constant(Tensor::of_reals(Float32, {1}, {scale}));
    const std::string y =
        node("Resize", {input("x", Float32, {10}), "", scales}, {{"mode", "linear"}});
    return named(graph(), y).shape;
  };
  EXPECT_EQ(resized(0.69F), Shape{6});
  EXPECT_EQ(resized(0.8F), Shape{8});
  EXPECT_TRUE(graph().ambiguity.empty());
  EXPECT_EQ(resized(0.7F), Shape{7});
  EXPECT_FALSE(graph().ambiguity.empty());
}

TEST_F(Resolve, AnIntegerProductIsOneRegion) {
  const std::string codes = node("Cast", {real_product()}, {{"to", int64_t{3}}});
  const std::string sums = node("MatMulInteger", {codes, codes});
  const Graph resolved = graph();
  const Region region = region_of(resolved, maker(resolved, sums).output);
  EXPECT_EQ(named(resolved, sums).type, Int32);
  ASSERT_EQ(region.nodes.size(), 4U);
  for (const NodeId id : region.nodes)
    EXPECT_EQ(resolved.nodes[id].label, "MatMulInteger (MatMulInteger)");
}

TEST_F(Resolve, AnOperatorOfSeveralStepsRoundsOnce) {
  const std::string x = input("x", Float32, {2});
  const std::string mean = node("Mean", {x, x, x});
  const Graph resolved = graph();
  EXPECT_FALSE(named(resolved, mean).real);
  EXPECT_EQ(region_of(resolved, maker(resolved, mean).output).nodes.size(), 2U);
}

TEST_F(Resolve, IdentitiesMakeNoNode) {
  const std::string x = input("x", Float32, {2});
  output(node("Dropout", {node("Cast", {node("Identity", {x})}, {{"to", int64_t{1}}})}), Float32);
  EXPECT_TRUE(graph().nodes.empty());
  EXPECT_EQ(graph().outputs, graph().inputs);
  EXPECT_EQ(graph().aliases.size(), 3U);
}

TEST_F(Resolve, QuantizersGetScalarParametersAndAZeroPoint) {
  model().opsets[""] = 23;
  const std::string codes =
      node("QuantizeLinear", {input("x", Float32, {3}), input("s", Float16, {1})},
           {{"output_dtype", int64_t{22}}, {"axis", int64_t{7}}});
  const Graph resolved = graph();
  const Node& quantize = maker(resolved, codes);
  EXPECT_TRUE(quantize.op == Operator(op::Quantize{.precision = Float16}));
  EXPECT_EQ(resolved.values[quantize.inputs.at(1)].shape, Shape());
  EXPECT_TRUE(resolved.values[quantize.inputs.at(2)].constant == Tensor::zeros(Int4, {}));
}

TEST_F(Resolve, FoldsStoredConstantsButNoRealValue) {
  const std::string sum = node("Add", {integers({1, 2}), integers({10, 20})});
  const std::string real = dequantize(scalar(Int8, 3), 1, Int8);
  EXPECT_EQ(named(graph(), sum).constant.integers(), Integers({11, 22}));
  EXPECT_FALSE(named(graph(), real).constant);
}

TEST_F(Resolve, PinsTheInputsThatDecideAShape) {
  const std::string x = input("x", Float32, {6});
  const std::string shape = node("Add", {input("sizes", Int64, {2}), integers({1, 1})});
  const std::string y = node("Reshape", {x, shape});
  EXPECT_TRUE(is_refused({"Reshape (Reshape)", "input 'sizes'; supply"}));

  const std::vector<InputFacts> facts{{{6}, Tensor::zeros(Float32, {6})},
                                      {{2}, Tensor::of_integers(Int64, {2}, {1, 2})}};
  const Resolved resolved = resolve(model(), facts, evaluate_simply);
  EXPECT_EQ(named(resolved.graph, y).shape, Shape({2, 3}));
  EXPECT_EQ(resolved.pinned_inputs, std::vector{1});
  EXPECT_FALSE(named(resolved.graph, "sizes").constant || named(resolved.graph, shape).constant);
}

TEST_F(Resolve, ErrorsNameTheFileTheNodeAndTheCause) {
  node("Add", {input("a", Float32, {2}), input("b", Float32, {3})});
  model().source = "net.onnx";
  model().nodes[0].name = "sum1";
  EXPECT_TRUE(is_refused({"net.onnx: sum1 (Add): shapes [2] and [3] do not broadcast"}));
}

TEST_F(Resolve, RefusesScalesWithNoMeaning) {
  for (const float scale : {0.0F, INFINITY, NAN}) {
    ModelBuilder builder;
    builder.dequantize(builder.input("x", Int8, {1}), scale, Int8);
    EXPECT_TRUE(refuses<NoMeaning>([&] { graph_of(builder); }, {"(DequantizeLinear): a scale is"}));
  }
}

TEST_F(Resolve, IgnoresNothing) {
  const std::string x = input("x", Float32, {2});
  node("Gelu", {x});
  ModelNode& changed = model().nodes[0];
  changed.attributes = {{"approximate", "cubic"}};
  EXPECT_TRUE(is_refused<Unsupported>({"approximate = 'cubic'"}));
  changed.attributes = {{"approximate", 1.0F}};
  EXPECT_TRUE(is_refused({"'approximate' has the wrong type"}));
  changed.attributes = {{"colour", "red"}};
  EXPECT_TRUE(is_refused({"no attribute 'colour'"}));
  changed = {"Gelu", {x, x}, {"y"}};
  EXPECT_TRUE(is_refused({"'x' is an input too many"}));
  changed = {"Gelu", {x}, {"y", "z"}};
  EXPECT_TRUE(is_refused({"'z' is an output too many"}));
  changed = {"Gelu", {}, {"y"}};
  EXPECT_TRUE(is_refused({"input 0 is missing"}));
  changed = {"Not", {x}, {"y"}};
  EXPECT_TRUE(is_refused({"cannot be float32"}));
  changed = {"Einsum", {x}, {"y"}};
  EXPECT_TRUE(is_refused<Unsupported>({"operator Einsum"}));
}

TEST_F(Resolve, RefusesOpsetsThatItDoesNotKnow) {
  node("Add", {scalar(1), scalar(2)});
  for (const int64_t opset : {6, 99}) {
    model().opsets[""] = opset;
    EXPECT_TRUE(is_refused<Unsupported>({"not in opset " + std::to_string(opset)}));
  }
}

TEST_F(Resolve, HoldsPortsToTheirDeclarations) {
  const std::string x = input("x", Float32, {2});
  const auto given = [&](const std::vector<InputFacts>& facts) {
    resolve(model(), facts, evaluate_simply);
  };
  EXPECT_TRUE(refuses([&] { given({}); }, {"1 inputs, but 0"}));
  EXPECT_TRUE(refuses([&] { given({{{3}}}); }, {"input 'x': has shape [3], but is declared [2]"}));
  EXPECT_TRUE(refuses([&] { given({{{2}, Tensor::zeros(Int8, {2})}}); },
                      {"is int8, but is declared float32"}));
  output(x, Int8);
  EXPECT_TRUE(is_refused({"output 'x': is float32"}));
  model().outputs.clear();
  output(x, Float32, {1});
  EXPECT_NO_THROW(graph());
  model().inputs[0].shape = {"batch"};
  EXPECT_NO_THROW(given({{{5}}}));
}

TEST_F(Resolve, RefusesHugeShapesBeforeAllocating) {
  const int64_t huge = int64_t{1} << 62;
  const int64_t large = 2'000'000'000;
  const std::string x = input("x", Float32, {1, 4});
  const std::string one = scalar(Int64, 1);
  const std::vector<std::pair<std::string, Names>> cases{
      {"Expand", {x, integers({huge, 4})}},
      {"Expand", {scalar(1), integers({large})}},
      {"Tile", {x, integers({1, huge})}},
      {"Tile", {x, integers({large, large})}},
      {"ConstantOfShape", {integers({huge, huge})}},
      {"ConstantOfShape", {integers({large})}},
      {"ConstantOfShape", {integers(Integers(33, 1))}},
      {"Range", {one, scalar(Int64, huge), one}},
      {"Range", {one, scalar(Int64, large), one}},
      {"Pad", {x, integers({0, huge, 0, huge})}},
      {"Resize", {x, "", constant(Tensor::of_reals(Float32, {2}, {1, 0x1p100}))}},
      {"Resize", {x, "", "", integers({1, large})}},
      {"Reshape", {x, integers({huge, 4, -1})}},
      {"Add", {input("a", Float32, {100000, 1}), input("b", Float32, {100000})}},
  };
  for (const auto& [op_type, inputs] : cases) {
    model().nodes = {{op_type, inputs, {"y"}}};
    EXPECT_TRUE(is_refused({op_type, "limit"}));
  }
}

TEST_F(Resolve, EveryListedOperatorHasAReader) {
  ASSERT_FALSE(supported_operators().empty());
  for (const SupportedOperator& listed : supported_operators()) {
    model().opsets[std::string(listed.domain)] = listed.last_opset;
    model().nodes = {{std::string(listed.op_type), {}, {"y"}, {}, "", std::string(listed.domain)}};
    EXPECT_TRUE(is_refused({std::string(listed.op_type)}));
  }
}

TEST_F(Resolve, TheBuilderAvoidsNamesInUse) {
  input("x", Float32, {});
  input("x_1", Float32, {});
  EXPECT_EQ(ModelBuilder(model()).fresh_name("x"), "x_2");
}

}  // namespace
}  // namespace exactq::test
