// A value that stays real through many normalizations, since no product starts from it.
#include <gtest/gtest.h>

#include <random>

#include "driver/program.hpp"
#include "graph/builder.hpp"

namespace exactq {
namespace {

using enum DataType;

constexpr int64_t kWidth = 21;
const Shape kShape{2, 3, kWidth};

class DeepStream : public testing::TestWithParam<Isa> {
 protected:
  std::string weights(double low, double high) {
    std::vector<double> values(kWidth);
    for (double& value : values) value = std::uniform_real_distribution(low, high)(random_);
    return builder.constant(Tensor::of_reals(Float32, {kWidth}, values));
  }

  std::string written_out(const std::string& x) {
    const auto mean = [&](const std::string& of) {
      return builder.node("ReduceMean", {of, builder.integers({-1})});
    };
    const std::string centered = builder.node("Sub", {x, mean(x)});
    const std::string variance = mean(builder.node("Pow", {centered, builder.scalar(2)}));
    const std::string deviation =
        builder.node("Sqrt", {builder.node("Add", {variance, builder.scalar(1e-12F)})});
    const std::string standard = builder.node("Div", {centered, deviation});
    return builder.node("Add", {builder.node("Mul", {standard, weights(0.5, 2)}), weights(-1, 1)});
  }

  // Each layer adds a stored float from the stream, and every other one a product of the input too.
  std::string layer(const std::string& input, const std::string& stream, int number) {
    const auto dynamic = builder.node_with_outputs(3, "DynamicQuantizeLinear", {stream});
    const std::string codes = builder.node("Cast", {dynamic[0]}, {{"to", int64_t{1}}});
    std::string sum =
        builder.node("Add", {stream, builder.node("Mul", {codes, weights(-0.01, 0.01)})});
    if (number % 2 != 0) {
      const std::string right = builder.dequantize(matrix(), 0.003F, Int8);
      sum = builder.node("Add", {sum, builder.node("MatMul", {input, right})});
    }
    if (number % 3 != 0) return written_out(sum);
    return builder.node("LayerNormalization", {sum, weights(0.5, 2), weights(-1, 1)});
  }

  Tensor random_codes(const Shape& shape) {
    std::vector<int64_t> codes(element_count(shape));
    for (int64_t& code : codes) code = std::uniform_int_distribution(-128, 127)(random_);
    return Tensor::of_integers(Int8, shape, codes);
  }
  std::string matrix() { return builder.constant(random_codes({kWidth, kWidth})); }

  ModelBuilder builder;

 private:
  std::mt19937_64 random_{1};
};

TEST_P(DeepStream, IsExactWithNoHelpFromTheOracle) {
  const std::string input = builder.dequantize(builder.input("x", Int8, kShape), 0.03F, Int8, 3);
  std::string stream = input;
  for (int number = 0; number < 25; ++number) stream = layer(input, stream, number);
  builder.output(stream, Float32);
  Program program(builder.model(), std::vector{random_codes(kShape)});
  ASSERT_GT(program.regions().back().nodes.size(), 100);
  const auto engine = program.make_engine(GetParam());

  // Nothing may be carried over from one input to the next, or into a stage that runs alone.
  Tensors earlier;
  for (int run = 0; run < 3; ++run) {
    const std::vector<Tensor> inputs{random_codes(kShape)};
    const Tensors exact = program.run_oracle_keeping_all(inputs);
    const Tensors actual = engine->run_keeping_all(inputs);
    for (size_t stage = 0; stage < program.regions().size(); ++stage) {
      const ValueId output = program.regions()[stage].output;
      ASSERT_TRUE(actual[output] == exact[output]) << stage;
      if (run != 1) continue;
      ASSERT_TRUE(engine->run_stage(stage, earlier) == earlier[output]) << stage;
    }
    earlier = exact;
  }
  for (const engine::Work& work : engine->work()) EXPECT_EQ(work.by_host, 0);
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, DeepStream, testing::ValuesIn(available_isas()),
                         [](const auto& info) { return std::string(name_of(info.param)); });

}  // namespace
}  // namespace exactq
