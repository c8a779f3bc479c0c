#include <gtest/gtest.h>

#include "driver/cases.hpp"
#include "driver/check_pair.hpp"
#include "driver/rewrite.hpp"
#include "graph/files.hpp"

namespace exactq {
namespace {

namespace fs = std::filesystem;

const fs::path kRoot = EXACTQ_SOURCE_DIR;

Model model_in(const fs::path& folder, const std::string& stem) {
  const fs::path text = folder / (stem + ".textproto");
  return load_model(fs::exists(text) ? text : folder / (stem + ".onnx"));
}

Check checked(const fs::path& folder) {
  return check_pair(model_in(folder, "original"), model_in(folder, "lowered"));
}

TEST(Pairs, EveryRightOneIsProved) {
  for (const fs::directory_entry& entry : fs::directory_iterator(kRoot / "corpus/pairs/right"))
    EXPECT_EQ(checked(entry.path()).verdict, Verdict::Proved) << entry.path();
}

TEST(Pairs, EveryWrongOneIsRefuted) {
  for (const fs::directory_entry& entry : fs::directory_iterator(kRoot / "corpus/pairs/wrong")) {
    const Check check = checked(entry.path());
    ASSERT_EQ(check.verdict, Verdict::Refuted) << entry.path();
    EXPECT_GT(check.findings.at(0).error.value().max_ulp, 1) << entry.path();
  }
}

TEST(Pairs, KnownMistakesAreNamed) {
  for (const auto& [pair, cause] :
       {std::pair{"bias-passed-through", "bias-passed-through"},
        {"bias-ignores-its-q-dq", "bias-quantization-ignored"},
        {"bias-uses-first-channel-scale", "bias-on-first-channel-scale"}}) {
    const std::string named = checked(kRoot / "corpus/pairs/wrong" / pair).findings.at(0).cause;
    EXPECT_TRUE(named.starts_with(cause)) << pair << ": " << named;
  }
}

void expect_exports_proved(const Model& model, const InputOptions& inputs) {
  SCOPED_TRACE(model.source);
  const Model exact = rewrite(model, {exporter::Target::Exact}).model;
  EXPECT_EQ(check_pair(model, exact, {inputs, 0}).verdict, Verdict::Proved);
  const Model qlinear = rewrite(model, {exporter::Target::QLinear}).model;
  EXPECT_EQ(check_pair(model, qlinear, {inputs, 1}).verdict, Verdict::Proved);
}

TEST(Pairs, TheExportsOfTheCorpusAndTheExampleAreProved) {
  for (const fs::path& folder : find_cases(kRoot / "corpus"))
    expect_exports_proved(model_in(folder, "model"), {.directory = folder / "test_data_set_0"});
  expect_exports_proved(model_in(kRoot / "examples/digits", "model"), {});
}

}  // namespace
}  // namespace exactq
