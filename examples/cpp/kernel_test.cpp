// Holds two requantization kernels to the oracle. The second is wrong, so its test fails on purpose
// and runs only with --gtest_also_run_disabled_tests.

#include <gmock/gmock.h>

#include <exactq/exactq.hpp>
#include <exactq/gtest.hpp>
#include <numeric>

namespace {

using exactq::DataType;
using Codes = std::vector<int8_t>;

// The kernels take codes from a scale of 1/8 to one of 1/2.
Codes requantize(Codes codes) {
  for (int8_t& code : codes) code = static_cast<int8_t>((code + 1 + (code >> 2 & 1)) >> 2);
  return codes;
}

Codes requantize_with_ties_up(Codes codes) {
  for (int8_t& code : codes) code = static_cast<int8_t>((code + 2) >> 2);
  return codes;
}

class Requantize : public testing::Test {
 protected:
  Requantize() {
    std::iota(codes.begin(), codes.end(), int8_t{-128});
    input = exactq::tensor_of(DataType::Int8, {256}, codes);

    exactq::ModelBuilder builder;
    const std::string x = builder.input("x", DataType::Int8, {256});
    const std::string real = builder.dequantize(x, 0.125F, DataType::Int8);
    builder.output(builder.quantize(real, 0.5F, DataType::Int8), DataType::Int8);
    model = builder.model();
  }

  Codes codes = Codes(256);
  exactq::Tensor input;
  exactq::Model model;
};

TEST_F(Requantize, IsExact) {
  EXPECT_THAT(requantize(codes), exactq::EqualsOracle(model, {input}));
}

TEST_F(Requantize, TiesUpIsWithinOneStep) {
  EXPECT_THAT(requantize_with_ties_up(codes), exactq::IsNearOracle(model, {input}, 1));
}

TEST_F(Requantize, DISABLED_TiesUpIsExact) {
  EXPECT_THAT(requantize_with_ties_up(codes), exactq::EqualsOracle(model, {input}));
}

}  // namespace
