#include "api/fuzzing.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "driver/runtime/command.hpp"
#include "driver/threads.hpp"
#include "fuzz/campaign.hpp"
#include "fuzz/findings.hpp"
#include "fuzz/generators/generate.hpp"
#include "fuzz/judges.hpp"
#include "fuzz/rewriter_judge.hpp"
#include "fuzz/shrink.hpp"
#include "graph/default_arithmetic.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "reports/text.hpp"

namespace exactq {
namespace {

// `judged` is a Judge or JudgeOptions.
Fuzzing run_campaign(const auto& judged, const FuzzOptions& options) {
  const DefaultArithmetic arithmetic;
  const fuzz::CampaignOptions campaign{.seed = options.seed,
                                       .graphs = options.graphs,
                                       .seconds = options.seconds,
                                       .folder = options.folder};
  Fuzzing result;
  with_threads(options.threads, [&] { result = fuzz::run_campaign(campaign, judged); });
  return result;
}

[[noreturn]] void abort_with(const fuzz::Finding& finding, const fuzz::Judge& judge,
                             const std::filesystem::path& folder) {
  const fuzz::Finding small = fuzz::shrink(finding, judge);
  const size_t number = std::hash<std::string>{}(serialize_model(small.sample.model));
  const Shrinking result{"the generated graph", std::ssize(finding.sample.model.nodes),
                         fuzz::save_finding(small, folder / fmt::format("finding-{:x}", number))};
  fmt::print(stderr, "{}", reports::to_text(result));
  std::abort();
}

}  // namespace

Fuzzing fuzz_engine(const FuzzOptions& options) {
  return run_campaign(fuzz::JudgeOptions{.isa = "all", .prove_one_in = 1}, options);
}

Fuzzing fuzz_runtime(const RuntimeOptions& runtime, const FuzzOptions& options) {
  if (!runtime::is_given(runtime)) throw BadInput("the runtime has no name and no function");
  return run_campaign(fuzz::JudgeOptions{.runtime = runtime, .max_ulp = options.max_ulp}, options);
}

Fuzzing fuzz_rewriter(const Rewriter& rewriter, const FuzzOptions& options) {
  Fuzzing result = run_campaign(fuzz::rewriter_judge(rewriter, options.max_ulp), options);
  result.engines = {"the rewriter"};
  return result;
}

void test_rewriter(std::span<const uint8_t> bytes, const Rewriter& rewriter,
                   const FuzzOptions& options) {
  const DefaultArithmetic arithmetic;
  // On one thread, an input's coverage is the same every time.
  with_threads(1, [&] {
    const fuzz::Judge judge = fuzz::rewriter_judge(rewriter, options.max_ulp);
    fuzz::Choices choose(bytes);
    Reach ignored;
    if (const std::optional<fuzz::Finding> finding = judge(fuzz::generate(choose), ignored))
      abort_with(*finding, judge, options.folder);
  });
}

}  // namespace exactq
