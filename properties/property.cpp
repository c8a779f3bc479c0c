#include "properties/property.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

#include "driver/describe.hpp"
#include "fuzz/defined.hpp"
#include "fuzz/explain.hpp"

namespace exactq::fuzz {

void for_all(const std::function<void(Choices&)>& property) {
  constexpr size_t kBytes = 512;
  setenv("RC_PARAMS", "seed=1 max_success=500", /*overwrite=*/0);
  const auto byte = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint8_t>());
  EXPECT_TRUE(rc::check([&] {
    const auto bytes = *rc::gen::container<std::vector<uint8_t>>(kBytes, byte);
    Choices choose(bytes);
    discard_unless(if_defined([&] { property(choose); }));
  }));
}

void discard_unless(bool condition) { RC_PRE(condition); }

void require(bool condition, std::string_view claim, const Sample& sample) {
  if (!condition) RC_FAIL(fmt::format("{}\n{}", fmt::join(listing_of(sample), "\n"), claim));
}

void require_equal(const std::vector<Tensor>& expected, const std::vector<Tensor>& actual,
                   const Sample& sample) {
  require(expected.size() == actual.size(), "the numbers of outputs differ", sample);
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::optional<std::string> difference = describe_difference(expected[i], actual[i]);
    require(!difference, difference.value_or(""), sample);
  }
}

Reach require_no_finding(const Sample& sample, const Judge& judge) {
  Reach reach;
  if (const std::optional<Finding> finding = judge(sample, reach))
    require(false, fmt::format("{}\n{}", finding->cause, fmt::join(finding->detail, "\n")),
            finding->sample);
  return reach;
}

std::vector<Tensor> run_engine(const Sample& sample) {
  Program program(sample.model, sample.inputs);
  return program.make_engine(best_isa())->run(sample.inputs);
}

std::vector<Tensor> run_oracle(const Sample& sample) {
  return Program(sample.model, sample.inputs).run_oracle(sample.inputs);
}

}  // namespace exactq::fuzz
