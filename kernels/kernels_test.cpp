#include "kernels/kernels.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "kernels/isa.hpp"

// What the kernels promise by themselves, in buffers of exactly the promised size. The engine's
// tests compare whole operators with plain loops.
namespace exactq::kernels {
namespace {

constexpr std::array<int64_t, 13> kLengths{1, 3, 7, 8, 9, 15, 16, 17, 32, 33, 63, 64, 131};

std::vector<uint8_t> random_bytes(int64_t count) {
  std::mt19937 generator(count);
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(generator());
  return bytes;
}

class KernelsTest : public testing::TestWithParam<Isa> {
 protected:
  const Kernels& kernels = kernels_for(GetParam());
};

TEST_P(KernelsTest, DotProductsOfExtremeBytesDoNotSaturate) {
  const std::vector<uint8_t> codes(kQuad + kSlack, 255);
  const std::vector<int32_t> initial(1 + kSlack);
  const std::vector<int64_t> zeros(kQuad);
  for (const int weight : {-128, 127}) {
    const std::vector<int8_t> weights(kernels.depthwise_columns * kQuad,
                                      static_cast<int8_t>(weight));
    int32_t sum = 0;
    Product product{.windows = {codes.data(), zeros.data(), 1, zeros.data(), 1},
                    .columns = 1,
                    .weights = weights.data(),
                    .panel_columns = kernels.lanes,
                    .initial = initial.data(),
                    .sink = {&sum, zeros.data()}};
    kernels.multiply(product);
    EXPECT_EQ(sum, 4 * 255 * weight);
    sum = 0;
    product.windows.tap_count = kQuad;
    product.panel_columns = kernels.depthwise_columns;
    kernels.multiply_depthwise(product);
    EXPECT_EQ(sum, 4 * 255 * weight);
  }
}

TEST_P(KernelsTest, TransposesOfEverySizeMoveEachByte) {
  for (const int64_t rows : kLengths) {
    for (const int64_t columns : kLengths) {
      const std::vector<uint8_t> from = random_bytes(rows * columns);
      std::vector<uint8_t> expected(from.size());
      std::vector<uint8_t> to(from.size());
      for (int64_t i = 0; i < rows * columns; ++i)
        expected[i] = from[i % columns * rows + i / columns];
      kernels.copy({rows, columns}, {from.data(), Element::UInt8, 0, 1, rows},
                   {to.data(), Element::UInt8, columns});
      ASSERT_EQ(to, expected) << rows << " by " << columns;
    }
  }
}

TEST_P(KernelsTest, LookUpReachesEveryEntryAndStopsAtTheEnd) {
  const std::vector<uint8_t> table = random_bytes(256);
  for (const int64_t extra : kLengths) {
    const int64_t count = 256 + extra;
    std::vector<uint8_t> codes(count + kSlack);
    std::iota(codes.begin(), codes.end(), static_cast<uint8_t>(extra));
    std::vector<uint8_t> entries(count + 1, 42);
    std::vector<uint8_t> expected = entries;
    for (int64_t i = 0; i < count; ++i) expected[i] = table[codes[i]];
    kernels.look_up(table.data(), codes.data(), count, entries.data());
    ASSERT_EQ(entries, expected);
  }
}

TEST_P(KernelsTest, QuantizeFindsNotANumberAnywhere) {
  for (const int64_t count : kLengths) {
    std::vector<uint8_t> codes(count);
    for (int64_t place = 0; place < count; ++place) {
      std::vector<float> values(count, 2.5F);
      ASSERT_TRUE(kernels.quantize(values.data(), count, 1, {1, 0, 255}, codes.data()));
      ASSERT_EQ(codes, std::vector<uint8_t>(count, 3));
      values[place] = NAN;
      ASSERT_FALSE(kernels.quantize(values.data(), count, 1, {1, 0, 255}, codes.data()));
    }
  }
}

TEST_P(KernelsTest, JustTheEstimatesWithinTheMarginOfATieAreSettled) {
  constexpr int32_t kMargin = 5;
  constexpr int64_t kSettled = 200;
  std::vector<uint8_t> codes(256 + kSlack);
  std::iota(codes.begin(), codes.end(), uint8_t{0});
  // The estimate is 10.5 + (code - 128) / kFixedOne.
  const std::vector<float> scales(1 + kSlack, 1);
  const std::vector<float> offsets(1 + kSlack, 10.5F * kFixedOne);
  const Settler settler{nullptr, [](const void*, int64_t, const int64_t*) { return kSettled; }};
  const Operand operand{codes.data(), Element::UInt8, 128, 0, 1};
  std::vector<uint8_t> result(256);
  kernels.requantize_bytes({ByteRequantization::OneTerm,
                            {1, 256},
                            {operand, operand},
                            0,
                            {result.data(), Element::UInt8, 0}},
                           {.estimate = {scales.data(), 0, offsets.data(), settler},
                            .widest_margin = kMargin,
                            .range = {7, 0, 255}});
  for (int code = 0; code < 256; ++code) {
    EXPECT_EQ(result[code], std::abs(code - 128) <= kMargin ? kSettled : code < 128 ? 17 : 18);
  }
}

TEST_P(KernelsTest, HugeEstimatesSaturateOnTheirOwnSide) {
  const std::vector<uint8_t> codes(2 + kSlack, 2);
  const std::vector<float> offsets(1 + kSlack, 0);
  for (const float scale : {0x1p29F, 0x1p31F, 1e30F}) {
    for (const int32_t zero_point : {0, 255, int32_t{kByteZeroPointLimit}}) {
      for (const int64_t side : {-1, 1}) {
        const std::vector<float> scales(1 + kSlack, scale);
        const Operand operand{codes.data(), Element::UInt8, 2 - 2 * side, 0, 1};
        uint8_t result = 100;
        kernels.requantize_bytes(
            {ByteRequantization::OneTerm,
             {1, 1},
             {operand, operand},
             0,
             {&result, Element::UInt8, 0}},
            {.estimate = {scales.data(), 0, offsets.data()}, .range = {zero_point, 1, 254}});
        EXPECT_EQ(result, side < 0 ? 1 : 254);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(EachIsa, KernelsTest, testing::ValuesIn(available_isas()),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace exactq::kernels
