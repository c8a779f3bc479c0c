#include <gtest/gtest.h>

#include "fuzz/differential.hpp"
#include "fuzz/exports.hpp"
#include "fuzz/generators/generate.hpp"
#include "properties/property.hpp"

namespace exactq::fuzz {
namespace {

using Generator = Sample (*)(Choices&, const Habits&);

void expect_exact_on_every_isa(Generator generator) {
  const Judge judge = differential_judge(engines_on(available_isas()), 1);
  for_all([&](Choices& choose) {
    require_no_finding(generator(choose, choose_habits(choose)), judge);
  });
}

// With the habits that QLinearConv and QLinearMatMul can express.
void expect_qlinear_within_one_ulp(Generator generator) {
  const Judge judge = export_judge(exporter::Target::QLinear);
  for_all([&](Choices& choose) {
    const Habits habits{.scale_bits = choose.pick({24, 1, 3}), .most_elements = 96};
    // A region that the export leaves as it was would agree trivially.
    discard_unless(!require_no_finding(generator(choose, habits), judge).methods.empty());
  });
}

TEST(BiasFolding, IsProvedAndTestedExact) { expect_exact_on_every_isa(generate_bias_folding); }
TEST(Requantization, IsProvedAndTestedExact) { expect_exact_on_every_isa(generate_requantization); }
TEST(LeakyRelu, IsProvedAndTestedExact) { expect_exact_on_every_isa(generate_leaky_relu); }

TEST(BiasFolding, ExportsWithinOneUlp) { expect_qlinear_within_one_ulp(generate_bias_folding); }
TEST(Requantization, ExportsWithinOneUlp) {
  expect_qlinear_within_one_ulp(generate_requantization);
}
TEST(LeakyRelu, ExportsWithinOneUlp) { expect_qlinear_within_one_ulp(generate_leaky_relu); }

}  // namespace
}  // namespace exactq::fuzz
