#include <limits>
#include <numeric>

#include "graph/test_support.hpp"

namespace exactq::test {
namespace {

class Readers : public ::testing::Test, public ModelBuilder {
 protected:
  // A constant that holds 1, 2, 3, ... Moves of it are folded.
  std::string counting(const Shape& shape) {
    Integers values(element_count(shape));
    std::iota(values.begin(), values.end(), 1);
    return constant(Tensor::of_integers(Int32, shape, values));
  }
  std::string floats(const Shape& shape) { return input("x", Float32, shape); }
  std::string scales(const std::vector<double>& values) {
    return constant(Tensor::of_reals(Float32, {std::ssize(values)}, values));
  }

  Integers values(const std::string& name) const {
    return named(graph_of(*this), name).constant.integers();
  }
  Shape shape(const std::string& name) const { return named(graph_of(*this), name).shape; }
  template <class Kind>
  Kind operator_of(const std::string& name) const {
    return std::get<Kind>(maker(graph_of(*this), name).op);
  }

  // Whether the last node is refused. It is then removed.
  ::testing::AssertionResult is_refused(const std::string& name, const std::string& cause) {
    const auto result = refuses([&] { graph_of(*this); }, {name, cause});
    model().nodes.pop_back();
    return result;
  }
};

TEST_F(Readers, Constants) {
  EXPECT_EQ(values(node("Constant", {}, {{"value_ints", Integers{4, 5}}})), Integers({4, 5}));
  EXPECT_EQ(shape(node("Constant", {}, {{"value_int", int64_t{4}}})), Shape());
  EXPECT_EQ(values(node("Constant", {}, {{"value_float", 3.0F}})), Integers({3}));
  EXPECT_EQ(shape(node("Constant", {}, {{"value_floats", std::vector{1.0F}}})), Shape({1}));
  EXPECT_EQ(values(node("Shape", {floats({2, 3, 4})}, {{"start", int64_t{-2}}})), Integers({3, 4}));
  EXPECT_EQ(values(node("Size", {floats({2, 3, 4})})), Integers({24}));
  EXPECT_EQ(values(node("ConstantOfShape", {integers({2})},
                        {{"value", Tensor::of_integers(Int8, {1}, {-7})}})),
            Integers({-7, -7}));
  EXPECT_EQ(values(node("Range", {scalar(Int32, 10), scalar(Int32, 3), scalar(Int32, -3)})),
            Integers({10, 7, 4}));
  EXPECT_TRUE(is_refused(node("Range", {scalar(0), scalar(1), scalar(0)}), "delta is zero"));
}

TEST_F(Readers, Reshapes) {
  EXPECT_EQ(shape(node("Reshape", {floats({2, 3, 4}), integers({0, -1, 2})})), Shape({2, 6, 2}));
  EXPECT_EQ(shape(node("Flatten", {floats({2, 3})}, {{"axis", int64_t{2}}})), Shape({6, 1}));
  EXPECT_EQ(shape(node("Squeeze", {floats({1, 3, 1})})), Shape({3}));
  EXPECT_EQ(shape(node("Unsqueeze", {floats({2, 3}), integers({-1, 1})})), Shape({2, 1, 3, 1}));
  EXPECT_TRUE(is_refused(node("Reshape", {floats({6}), integers({4, -1})}), "cannot reshape"));
  EXPECT_TRUE(is_refused(node("Squeeze", {floats({2}), integers({0})}), "not [1]"));
}

TEST_F(Readers, Moves) {
  const std::string x = counting({2, 3});
  EXPECT_EQ(values(node("Transpose", {x})), Integers({1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(values(node("Expand", {counting({2, 1}), integers({2})})), Integers({1, 1, 2, 2}));
  EXPECT_EQ(values(node("Tile", {counting({2}), integers({2})})), Integers({1, 2, 1, 2}));
  EXPECT_EQ(values(node("Gather", {x, scalar(Int64, -1)}, {{"axis", int64_t{1}}})),
            Integers({3, 6}));
  const std::string indices = constant(Tensor::of_integers(Int64, {1, 3}, {1, 0, -1}));
  EXPECT_EQ(values(node("GatherElements", {x, indices})), Integers({4, 2, 6}));
  EXPECT_TRUE(is_refused(node("Gather", {x, scalar(Int64, 2)}), "index 2 is out of range"));
  EXPECT_TRUE(is_refused(node("Transpose", {x}, {{"perm", Integers{0, 0}}}), "given twice"));
  EXPECT_NO_THROW(operator_of<op::Reshape>(node("Transpose", {floats({1, 5})})));
}

TEST_F(Readers, SliceAndSplit) {
  const std::string x = counting({5});
  const int64_t lowest = std::numeric_limits<int64_t>::min();
  EXPECT_EQ(values(node("Slice", {x, integers({9}), integers({lowest}), "", integers({-2})})),
            Integers({5, 3, 1}));
  EXPECT_EQ(values(node("Slice", {x, integers({-2}), integers({0}), "", integers({lowest})})),
            Integers({4}));
  EXPECT_EQ(shape(node("Slice", {x, integers({3}), integers({1})})), Shape({0}));
  EXPECT_EQ(values(node_with_outputs(2, "Split", {x}, {{"num_outputs", int64_t{2}}})[1]),
            Integers({4, 5}));
  EXPECT_TRUE(is_refused(node_with_outputs(2, "Split", {x, integers({1, 1})})[0], "cannot split"));
}

TEST_F(Readers, Pad) {
  const auto padded = [&](const char* mode, const Integers& pads) {
    return values(node("Pad", {counting({3}), integers(pads)}, {{"mode", mode}}));
  };
  EXPECT_EQ(padded("constant", {1, -1}), Integers({0, 1, 2}));
  EXPECT_EQ(padded("edge", {2, 1}), Integers({1, 1, 1, 2, 3, 3}));
  EXPECT_EQ(padded("reflect", {4, 1}), Integers({1, 2, 3, 2, 1, 2, 3, 2}));
  EXPECT_EQ(padded("wrap", {-1, 3}), Integers({2, 3, 2, 3, 2}));
}

TEST_F(Readers, DepthAndSpace) {
  const std::string deep = counting({1, 8, 1, 1});
  EXPECT_EQ(values(node("DepthToSpace", {deep}, {{"blocksize", int64_t{2}}})),
            Integers({1, 3, 5, 7, 2, 4, 6, 8}));
  EXPECT_EQ(values(node("DepthToSpace", {deep}, {{"blocksize", int64_t{2}}, {"mode", "CRD"}})),
            Integers({1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(values(node("SpaceToDepth", {counting({1, 2, 2, 2})}, {{"blocksize", int64_t{2}}})),
            Integers({1, 5, 2, 6, 3, 7, 4, 8}));
}

TEST_F(Readers, NearestResizeBreaksTiesByItsMode) {
  const auto halved = [&](const char* mode) {
    return values(node("Resize", {counting({4}), "", scales({0.5})}, {{"nearest_mode", mode}}));
  };
  EXPECT_EQ(halved("round_prefer_floor"), Integers({1, 3}));
  EXPECT_EQ(halved("round_prefer_ceil"), Integers({2, 4}));
}

TEST_F(Readers, LinearResizeHasExactWeights) {
  using Taps = std::vector<op::Resample::Tap>;
  const auto taps = [&](double scale, Attributes attributes) {
    attributes["mode"] = "linear";
    return operator_of<op::Resample>(node("Resize", {floats({4}), "", scales({scale})}, attributes))
        .axes.at(0)
        .taps;
  };
  EXPECT_TRUE(taps(3, {})[0] == Taps({{0, 1}}));
  EXPECT_TRUE(taps(3, {})[2] == Taps({{0, Rational(2, 3)}, {1, Rational(1, 3)}}));
  EXPECT_TRUE(taps(3, {})[4] == Taps({{1, 1}}));
  // The length 3.5 becomes 3, so position 1 lies midway.
  EXPECT_TRUE(taps(0.875, {{"coordinate_transformation_mode", "align_corners"}})[1] ==
              Taps({{1, Rational(1, 2)}, {2, Rational(1, 2)}}));
  EXPECT_TRUE(taps(0.5, {{"antialias", int64_t{1}}})[0] ==
              Taps({{0, Rational(1, 2)}, {1, Rational(3, 8)}, {2, Rational(1, 8)}}));
}

TEST_F(Readers, Windows) {
  const std::string x = floats({1, 2, 4});
  const std::string weights = floats({2, 2, 2});
  EXPECT_TRUE(
      operator_of<op::Conv>(node("Conv", {x, weights}, {{"auto_pad", "SAME_LOWER"}})).window ==
      op::Window({{2, 1, 1, 1, 0}}));
  const std::string grown = node("ConvTranspose", {x, weights},
                                 {{"strides", Integers{2}}, {"output_padding", Integers{1}}});
  EXPECT_EQ(shape(grown), Shape({1, 2, 9}));
  EXPECT_TRUE(operator_of<op::Conv>(grown).window == op::Window({{2, 2, 1, 0, -1}}));

  Attributes pool{
      {"kernel_shape", Integers{3}}, {"strides", Integers{2}}, {"ceil_mode", int64_t{1}}};
  EXPECT_EQ(shape(node("MaxPool", {x}, pool)), Shape({1, 2, 2}));
  pool["pads"] = Integers{0, 2};
  EXPECT_EQ(shape(node("MaxPool", {x}, pool)), Shape({1, 2, 2}));

  EXPECT_TRUE(is_refused(node("Conv", {x, weights}, {{"group", int64_t{2}}}), "do not fit"));
  EXPECT_TRUE(is_refused(node("Conv", {x, weights}, {{"strides", Integers{0}}}), "strides is 0"));
  EXPECT_TRUE(is_refused(node("Conv", {x, floats({2, 2, 5})}), "does not fit"));
  EXPECT_TRUE(is_refused(node("Conv", {x, weights, floats({3})}), "bias"));
}

TEST_F(Readers, ProductsAndReductions) {
  EXPECT_EQ(shape(node("MatMul", {floats({3}), floats({2, 3, 4})})), Shape({2, 4}));
  EXPECT_EQ(shape(node("MatMul", {floats({3}), floats({3})})), Shape());
  EXPECT_TRUE(is_refused(node("Gemm", {floats({2, 3}), floats({4, 3})}), "cannot multiply"));
  EXPECT_EQ(shape(node("ReduceSum", {floats({2, 3}), integers({-1})}, {{"keepdims", int64_t{0}}})),
            Shape({2}));
  EXPECT_EQ(shape(node("ReduceMax", {floats({2, 3})}, {{"noop_with_empty_axes", int64_t{1}}})),
            Shape({2, 3}));
  EXPECT_TRUE(is_refused(node_with_outputs(2, "TopK", {floats({2}), integers({3})})[0], "K is 3"));
}

TEST_F(Readers, SoftmaxFlattensBeforeOpset13) {
  const std::string y = node("Softmax", {floats({2, 3, 4})});
  EXPECT_TRUE(operator_of<op::Softmax>(y) == op::Softmax({2, 3}));
  model().opsets[""] = 12;
  EXPECT_TRUE(operator_of<op::Softmax>(y) == op::Softmax({1, 3}));
}

TEST_F(Readers, QLinearSoftmaxTakesTheLastAxisInAnyOpset) {
  const std::string y =
      node("com.microsoft.QLinearSoftmax",
           {input("x", UInt8, {2, 3, 4}), scalar(1), "", scalar(1), scalar(UInt8, 0)},
           {{"opset", int64_t{11}}});
  const Graph graph = graph_of(*this);
  EXPECT_TRUE(graph.producer(maker(graph, y).inputs[0]).op == Operator(op::Softmax{2, 3}));
}

TEST_F(Readers, Granularities) {
  const std::string codes = input("codes", Int8, {2, 5});
  const auto dequantized = [&](const Shape& scale, Attributes attributes) {
    return node("DequantizeLinear", {codes, floats(scale)}, std::move(attributes));
  };
  EXPECT_TRUE(operator_of<op::Dequantize>(dequantized({2}, {{"axis", int64_t{-2}}})).granularity ==
              op::Granularity({0}));
  EXPECT_TRUE(
      operator_of<op::Dequantize>(dequantized({2, 3}, {{"block_size", int64_t{2}}})).granularity ==
      op::Granularity({1, 2}));
  EXPECT_TRUE(is_refused(dequantized({2}, {}), "the scale has shape [2], not [5]"));
  EXPECT_TRUE(is_refused(node("DequantizeLinear", {codes, scalar(1), scalar(UInt8, 0)}),
                         "cannot be uint8"));
}

TEST_F(Readers, AnIntegerBiasKeepsTheExactProductOfScales) {
  const std::string zero = scalar(Int8, 0);
  const std::string y = node(
      "QLinearConv", {input("x", Int8, {1, 1, 1}), scalar(0.1F), zero, input("w", Int8, {2, 1, 1}),
                      scales({0.5, 3}), zero, scalar(1), zero, counting({2})});
  const Graph graph = graph_of(*this);
  const Node& conv = graph.producer(maker(graph, y).inputs[0]);
  EXPECT_TRUE(graph.producer(conv.inputs[1]).op == Operator(op::Dequantize{{0}}));
  EXPECT_TRUE(graph.values[conv.inputs.at(2)].real);
  EXPECT_EQ(regions_for(graph, {maker(graph, y).output}).size(), 1U);
}

TEST_F(Readers, MatMulNBitsUnpacksItsColumns) {
  Integers bytes(16, 0);
  bytes[0] = 0x21;
  bytes[8] = 0x43;
  const std::string y =
      node("com.microsoft.MatMulNBits",
           {floats({1, 2}), constant(Tensor::of_integers(UInt8, {2, 1, 8}, bytes)), scales({1, 2})},
           {{"K", int64_t{2}}, {"N", int64_t{2}}, {"block_size", int64_t{16}}});
  const Graph graph = graph_of(*this);
  const Node& weights = graph.producer(maker(graph, y).inputs[1]);
  EXPECT_EQ(graph.values[weights.inputs[0]].constant.integers(), Integers({1, 3, 2, 4}));
  EXPECT_EQ(graph.values[weights.inputs[2]].constant.integers(), Integers({8, 8}));
}

}  // namespace
}  // namespace exactq::test
