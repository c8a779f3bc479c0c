#include "fuzz/targets/target.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "driver/threads.hpp"
#include "fuzz/differential.hpp"
#include "fuzz/explain.hpp"
#include "fuzz/shrink.hpp"

namespace exactq::fuzz {

void fail(std::string_view message, const Sample& sample) {
  fmt::print(stderr, "{}\n{}\n", fmt::join(listing_of(sample), "\n"), message);
  std::abort();
}

void require_no_finding(const Sample& sample, const Judge& judge) {
  Reach ignored;
  if (const std::optional<Finding> finding = judge(sample, ignored)) {
    const Finding small = shrink(*finding, judge);
    fail(fmt::format("{}\n{}", small.cause, fmt::join(small.detail, "\n")), small.sample);
  }
}

void require_exact(const Sample& sample) {
  require_no_finding(sample, differential_judge(engines_on(available_isas()), 1));
}

}  // namespace exactq::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // On one thread, an input's coverage is the same every time.
  exactq::with_threads(1, [&] { exactq::fuzz::test_one_input({data, size}); });
  return 0;
}
