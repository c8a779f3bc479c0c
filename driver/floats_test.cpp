// The engine's quick ways with floats, at sizes that reach their vector loops, against the oracle.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "driver/program.hpp"
#include "graph/builder.hpp"

namespace exactq {
namespace {

using enum DataType;
using Names = ModelBuilder::Names;
using Attributes = ModelBuilder::Attributes;

class Floats : public testing::Test {
 protected:
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  // Of either sign, in the binades from 2^low to 2^high.
  Tensor floats(const Shape& shape, int low = -3, int high = 1) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) {
      value = static_cast<float>(
          std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random_), between(low, high)));
    }
    return Tensor::of_reals(Float32, shape, values);
  }

  Tensor codes(DataType type, const Shape& shape) {
    std::vector<int64_t> values(element_count(shape));
    for (int64_t& value : values)
      value = std::uniform_int_distribution(range_of(type).low, range_of(type).high)(random_);
    return Tensor::of_integers(type, shape, values);
  }

  std::string input(Tensor x) {
    inputs_.push_back(std::move(x));
    return builder_.input("x", inputs_.back().type(), inputs_.back().shape());
  }
  std::string real(const Shape& shape, float scale) {
    return builder_.dequantize(input(codes(UInt8, shape)), scale, UInt8, 121);
  }
  std::string constant(Tensor x) { return builder_.constant(std::move(x)); }
  std::string scalar(float x) { return builder_.scalar(x); }
  std::string node(const std::string& type, Names inputs, Attributes attributes = {}) {
    return builder_.node(type, std::move(inputs), std::move(attributes));
  }
  std::string mean(const std::string& x) {
    return node("ReduceMean", {x, builder_.integers({-1})});
  }

  // A matrix with a scale and a zero point for each block along `axis`, or with block 0 for each
  // position on it.
  std::string weights(DataType type, const Shape& shape, int64_t axis, int64_t block) {
    Shape parameters = block == 0 ? Shape{shape[axis]} : shape;
    if (block != 0) parameters[axis] = (shape[axis] + block - 1) / block;
    return node("DequantizeLinear",
                {constant(codes(type, shape)), constant(floats(parameters, -7, -4)),
                 constant(codes(type, parameters))},
                {{"axis", axis}, {"block_size", block}});
  }

  // Ends the model. On every ISA its outputs must have the oracle's bits, and the oracle compute at
  // most so many elements for the engine.
  void expect_exact(const Names& outputs, int64_t most_by_oracle = 0, DataType type = Float32) {
    for (const std::string& output : outputs) builder_.output(output, type);
    Program program(builder_.model(), inputs_);
    const std::vector<Tensor> exact = program.run_oracle(inputs_);
    for (const Isa isa : available_isas()) {
      const auto engine = program.make_engine(isa);
      const std::vector<Tensor> actual = engine->run(inputs_);
      for (size_t i = 0; i < exact.size(); ++i) {
        for (int64_t k = 0; k < exact[i].size(); ++k) {
          const double a = actual[i].real_at(k), b = exact[i].real_at(k);
          if (a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b))
            continue;
          FAIL() << outputs[i] << "[" << k << "] on " << name_of(isa) << ": " << std::hexfloat << a
                 << " for " << b;
        }
      }
      int64_t by_oracle = 0;
      for (const engine::Work& work : engine->work()) by_oracle += work.by_host;
      EXPECT_LE(by_oracle, most_by_oracle) << outputs[0] << " on " << name_of(isa);
    }
    builder_ = ModelBuilder();
    inputs_.clear();
  }

  ModelBuilder builder_;

 private:
  std::vector<Tensor> inputs_;
  std::mt19937_64 random_{1};
};

TEST_F(Floats, Functions) {
  for (const char* type : {"Exp", "Sigmoid", "Tanh", "Erf", "Gelu"}) {
    Tensor with_zeros = floats({70});
    with_zeros.set_real(3, 0.0);
    with_zeros.set_real(69, -0.0);
    expect_exact({node(type, {input(floats({6001}, -2, 3))}), node(type, {input(with_zeros)})}, 2);
    expect_exact({node(type, {input(floats({300}, -149, 127))})}, 300);
  }
  expect_exact({node("Log", {node("Abs", {input(floats({999}, -140, 127))})})});
}

// Around the ends of the pieces of the first try, whose steps are multiples of 1 / 16.
TEST_F(Floats, FunctionsAtTheEndsOfTheirPieces) {
  std::vector<double> values;
  for (int sixteenths = -160; sixteenths <= 160; ++sixteenths) {
    for (int steps = -40; steps <= 40 && sixteenths != 0; ++steps)
      values.push_back(static_cast<float>(sixteenths / 16.0 * (1 + steps * 0x1p-24)));
  }
  const Tensor x = Tensor::of_reals(Float32, {std::ssize(values)}, values);
  for (const char* type : {"Exp", "Sigmoid", "Tanh", "Erf", "Gelu"})
    expect_exact({node(type, {input(x)})}, 2);
}

TEST_F(Floats, Softmax) {
  for (const int64_t length : {1, 13, 128, 1100}) {
    Tensor x = floats({19, length}, 0, 6);
    for (int64_t i = 0; i < length; ++i) {
      x.set_real(i, -3e38F);
      x.set_real(length + i, static_cast<float>(x.real_at(length + i) + 600));
      if (i % 3 == 1) x.set_real(2 * length + i, -INFINITY);
    }
    expect_exact({node("Softmax", {input(x)})});
  }
}

TEST_F(Floats, ProductsDecideTiesAndCancellation) {
  for (const Shape& sizes :
       {Shape{9, 33, 70}, Shape{1, 1, 1}, Shape{260, 5, 32}, Shape{4, 1100, 40}}) {
    expect_exact({node("MatMul", {input(floats({2, 1, sizes[0], sizes[1]})),
                                  input(floats({3, sizes[1], sizes[2]}))})});
  }
  const Tensor left = Tensor::of_reals(
      Float32, {4, 3}, {1, 0x1p-24, 0, 1, 0x1p-24, 0x1p-70, 0x1p60, 1, -0x1p60, 1, -1, 0});
  expect_exact({node("MatMul", {input(left), input(Tensor::of_reals(Float32, {3, 1}, {1, 1, 1}))})},
               1);
}

TEST_F(Floats, ChainsRoundAfterEachOperator) {
  const std::string sums = node("Cast", {input(codes(Int32, {57, 300}))}, {{"to", int64_t{1}}});
  const std::string x =
      node("Add", {constant(floats({300})), node("Mul", {sums, scalar(1.3e-9F)})});
  const std::string erf = node("Erf", {node("Div", {x, scalar(1.4142135F)})});
  const std::string gelu = node("Mul", {x, node("Add", {erf, scalar(1)})});
  const std::string square = node("Pow", {node("Sub", {gelu, input(floats({57, 1}))}), scalar(2)});
  expect_exact({node("Sqrt", {square}), node("Neg", {node("Relu", {gelu})})});

  // NaN makes a chain run one stage at a time.
  const std::string root = node("Sqrt", {input(floats({99}))});
  expect_exact({node("Add", {node("Tanh", {node("Max", {root, scalar(0.5F)})}), root})}, 198);
}

TEST_F(Floats, ScaledSums) {
  const auto product = [&](int64_t depth, const Shape& scales) {
    const std::string matrix =
        node("DequantizeLinear", {constant(codes(Int8, {depth, 70})), constant(floats(scales))});
    return node("MatMul", {real({250, depth}, 0.0371F), matrix});
  };
  expect_exact({product(9, {}), node("Abs", {product(9, {})}),
                node("Add", {product(9, {70}), constant(floats({70}))})});
  expect_exact(
      {node("Mul", {builder_.dequantize(input(codes(Int32, {999})), 0.3F, Int32), scalar(0.7F)})});
}

TEST_F(Floats, QuantizedWeights) {
  for (const DataType type : {UInt4, Int8, UInt8}) {
    for (const int64_t block : {0, 3, 16, 200}) {
      Tensor x = floats({35, 550}, block == 16 ? -40 : -3, 1);
      for (int64_t i = 0; i < 550; ++i) x.set_real(i, 0);
      const std::string product =
          node("MatMul", {input(x), weights(type, {550, 70}, block == 0 ? 1 : 0, block)});
      expect_exact({node("Transpose", {node("Add", {constant(floats({70})), product})}), product});
    }
  }
  const std::string x = input(floats({3, 40}));
  expect_exact({node("Gemm", {x, weights(Int4, {9, 40}, 1, 8), constant(floats({9}))},
                     {{"transB", int64_t{1}}}),
                node("MatMul", {x, node("Transpose", {weights(Int8, {9, 40}, 0, 0)})}),
                node("MatMul", {x, weights(UInt4, {40, 9}, 1, 4)}),
                node("MatMul", {x, weights(Int8, {40, 9}, 0, 0)}),
                node("MatMul", {real({2, 600}, 0.0371F), weights(UInt4, {600, 300}, 0, 32)})});
}

// 1 + erf(z) cancels to nothing, and yet is decided.
TEST_F(Floats, GeluOfAProduct) {
  const std::string x =
      node("MatMul", {input(floats({9, 64}, 0, 0)), weights(Int8, {64, 50}, 0, 32)});
  const std::string clipped = node("Max", {x, scalar(-11)});
  const std::string erf = node("Erf", {node("Div", {clipped, scalar(1.4142135F)})});
  expect_exact({node("Mul", {clipped, node("Add", {erf, scalar(1)})})});
}

TEST_F(Floats, Normalizations) {
  for (const int64_t width : {1, 7, 100}) {
    Tensor x = floats({5, width}, -20, 20);
    for (int64_t i = 0; i < width; ++i) x.set_real(i, 0);
    for (int64_t i = width; i < 2 * width; ++i)
      x.set_real(i, static_cast<float>(1 + 1e-3 * std::sin(i)));
    const std::string gain = constant(floats({width}));
    const std::string y = real({5, width}, 0.0371F);
    const std::string deviation =
        node("Sqrt", {node("Add", {scalar(1e-6F), mean(node("Mul", {y, y}))})});
    expect_exact({node("LayerNormalization", {input(x), gain, constant(floats({width}))}),
                  node("InstanceNormalization", {input(floats({2, 3, 9, width})),
                                                 constant(floats({3})), constant(floats({3}))}),
                  node("Mul", {gain, node("Mul", {y, node("Reciprocal", {deviation})})})});
  }
}

// A mean far above the deviation leaves doubles in doubt in most rows.
TEST_F(Floats, ANormalizationSignsItsZeros) {
  const Tensor x = Tensor::of_reals(Float32, {2, 4}, {-0.0, 0, -0.0, 0, -3, 1, 1, 1});
  const Tensor gain = Tensor::of_reals(Float32, {4}, {0, -0.0, -1, 1});
  for (const double zero : {0.0, -0.0}) {
    const Tensor bias = Tensor::of_reals(Float32, {4}, {zero, zero, zero, zero});
    expect_exact({node("LayerNormalization", {input(x), constant(gain), constant(bias)})}, 6);
  }
}

TEST_F(Floats, ANormalizationThatCancels) {
  Tensor x = floats({40, 300}, 0, 0);
  for (int64_t i = 0; i < x.size(); ++i) x.set_real(i, static_cast<float>(x.real_at(i) + 1e4));
  expect_exact(
      {node("LayerNormalization", {input(x), constant(floats({300})), constant(floats({300}))})});
}

// Normalizations before each branch, or after each sum.
TEST_F(Floats, StreamsOfWeightOnlyProducts) {
  for (const bool before : {true, false}) {
    const auto normalized = [&](const std::string& x) {
      return node("LayerNormalization", {x, constant(floats({40}, 1, 1)), constant(floats({40}))});
    };
    std::string stream = input(floats({3, 40}));
    for (int layer = 0; layer < 12; ++layer) {
      const std::string branch =
          node("MatMul", {before ? normalized(stream) : stream, weights(UInt4, {40, 40}, 0, 16)});
      stream = node("Add", {stream, node("Add", {branch, constant(floats({40}))})});
      if (!before) stream = normalized(stream);
    }
    expect_exact({stream});
  }
}

TEST_F(Floats, VarianceOfCodes) {
  const std::string x = real({9, 70}, 0.0371F);
  const std::string centered = node("Sub", {x, mean(x)});
  const std::string variance = mean(node("Pow", {centered, scalar(2)}));
  expect_exact({variance, node("Div", {centered, node("Sqrt", {variance})})});
}

TEST_F(Floats, ComparisonsAndOrder) {
  const std::string a = real({300, 230}, 0.0371F), b = real({300, 230}, 0.0217F);
  expect_exact({node("Equal", {a, b}), node("Less", {a, b}),
                node("GreaterOrEqual", {node("Sigmoid", {a}), b})},
               0, Bool);
  for (const int64_t flag : {0, 1}) {
    const std::string x = real({3, 300, 21}, 0.5F);
    const Attributes along{{"axis", int64_t{1}}, {"select_last_index", flag}};
    expect_exact({node("ArgMax", {x}, along), node("ArgMin", {x}, along),
                  builder_.node_with_outputs(2, "TopK", {x, builder_.integers({7})},
                                             {{"axis", int64_t{1}}, {"largest", flag}})[1]},
                 0, Int64);
  }
}

}  // namespace
}  // namespace exactq
