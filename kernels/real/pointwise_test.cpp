#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

#include "kernels/real/kernels.hpp"

// A SIMD library may approximate these operations on some ISA. The C library's are IEEE 754's.
namespace exactq::kernels::real {
namespace {

// Every kind of float but NaN, and values on and beside the halves.
std::vector<float> samples() {
  std::vector<float> values{0.0F, -0.0F, INFINITY, -INFINITY};
  for (int quarters = -12; quarters <= 12; ++quarters)
    values.push_back(static_cast<float>(quarters) / 4);
  std::mt19937 generator;
  while (values.size() < 4001) {
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(generator()));
    if (!std::isnan(value)) values.push_back(value);
  }
  return values;
}

bool same(float a, float b) {
  return std::isnan(a) ? std::isnan(b) : std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
}

TEST(PointwiseKernels, RootsAndRoundingsAreIeeesToTheSignOfZero) {
  const std::pair<Unary, float (*)(float)> operations[]{{Unary::Sqrt, sqrtf},
                                                        {Unary::Floor, floorf},
                                                        {Unary::Ceil, ceilf},
                                                        {Unary::Truncate, truncf},
                                                        {Unary::RoundEven, nearbyintf}};
  const std::vector<float> x = samples();
  std::vector<float> out(x.size());
  for (const Isa isa : available_isas()) {
    for (const auto& [kind, expected] : operations) {
      kernels_for(isa).floats.unary(kind, {x.data()}, out.data(), std::ssize(x));
      for (size_t i = 0; i < x.size(); ++i) {
        ASSERT_TRUE(same(out[i], expected(x[i])))
            << name_of(isa) << ", operation " << static_cast<int>(kind) << " of " << x[i];
      }
    }
  }
}

TEST(PointwiseKernels, QuotientsAreCorrectlyRounded) {
  const std::vector<float> a = samples();
  const std::vector<float> b(a.rbegin(), a.rend());
  std::vector<float> out(a.size());
  for (const Isa isa : available_isas()) {
    kernels_for(isa).floats.binary(Binary::Div, {a.data()}, {b.data()}, out.data(), std::ssize(a));
    for (size_t i = 0; i < a.size(); ++i)
      ASSERT_TRUE(same(out[i], a[i] / b[i])) << name_of(isa) << ": " << a[i] << " / " << b[i];
  }
}

}  // namespace
}  // namespace exactq::kernels::real
