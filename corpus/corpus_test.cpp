#include <gtest/gtest.h>

#include <cstdlib>

#include "driver/cases.hpp"
#include "driver/replay.hpp"
#include "driver/verify.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

const fs::path kCorpus = EXACTQ_SOURCE_DIR "/corpus";

ReplayOptions on_every_engine() {
  ReplayOptions options{.engines = {{.engine = EngineKind::Oracle}}};
  for (const Isa isa : available_isas()) options.engines.push_back({.isa = isa});
  return options;
}

void expect_all_pass(const Replay& result) {
  for (const CaseResult& each : result.cases)
    EXPECT_EQ(each.outcome, CaseResult::Passed) << each.path << ": " << each.detail;
}

std::string troubles(const Verification& verification) {
  std::string text;
  for (const RegionResult& region : verification.regions) {
    if (!region.reason.empty()) text += "\n" + region.output + ": " + region.reason;
  }
  for (const Mismatch& mismatch : verification.mismatches)
    text += "\n" + mismatch.tensor + ": " + mismatch.detail;
  return text;
}

TEST(Corpus, ReplaysBitForBitOnTheOracleAndEveryIsa) {
  ReplayOptions options = on_every_engine();
  options.strict = true;
  expect_all_pass(replay({kCorpus}, options));
}

TEST(Corpus, EveryRegionIsProved) {
  for (const fs::path& folder : find_cases(kCorpus)) {
    const VerifyOptions options{{.directory = folder / "test_data_set_0"}, available_isas(), true};
    const Verification verification = verify(load_case(folder).model, options);
    EXPECT_LE(verification.verdict, Verdict::Tested) << folder << troubles(verification);
  }
}

// Other projects' files, which cannot be shipped here.
class PublicFiles : public testing::Test {
 protected:
  void SetUp() override {
    const char* setting = std::getenv("EXACTQ_PUBLIC_DIR");
    if (setting == nullptr) GTEST_SKIP() << "skipped, because EXACTQ_PUBLIC_DIR is not set";
    folder = setting;
  }

  fs::path folder;
};

TEST_F(PublicFiles, RecordedOutputsMatchWithinOnnxsTolerance) {
  ReplayOptions options = on_every_engine();
  options.tolerance = {.relative = 1e-3, .absolute = 1e-7};
  expect_all_pass(replay({folder}, options));
}

TEST_F(PublicFiles, ModelsWithoutRecordedOutputsVerify) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != ".onnx" ||
        fs::exists(entry.path().parent_path() / "test_data_set_0"))
      continue;
    const Verification verification = verify(load_model(entry.path()), {.isas = available_isas()});
    EXPECT_LE(verification.verdict, Verdict::Tested) << entry.path() << troubles(verification);
  }
}

}  // namespace
}  // namespace exactq
