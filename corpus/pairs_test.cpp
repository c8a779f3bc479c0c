#include <gtest/gtest.h>

#include "driver/cases.hpp"
#include "driver/check_pair.hpp"
#include "driver/rewrite.hpp"
#include "graph/builder.hpp"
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

TEST(Pairs, NoRightOneIsRefutedForLackOfAProof) {
  for (const fs::directory_entry& entry : fs::directory_iterator(kRoot / "corpus/pairs/undecided"))
    EXPECT_NE(checked(entry.path()).verdict, Verdict::Refuted) << entry.path();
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

using Body = std::function<std::string(ModelBuilder&, const std::string&)>;

Model on_bytes(const Body& body) {
  ModelBuilder builder;
  builder.output(body(builder, builder.input("x", DataType::Int8, {4})), DataType::Int8, {4});
  return builder.model();
}

std::string cast(ModelBuilder& builder, const std::string& x, DataType type) {
  return builder.node("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
}

// At x = 0 the first is 1 / -0, and so -128. The second is 1 / +0, and so 127.
TEST(Pairs, TheSignOfAZeroDivisorCounts) {
  const auto reciprocal_of_negative = [](bool subtracts) {
    return on_bytes([=](ModelBuilder& builder, const std::string& codes) {
      const std::string x = cast(builder, codes, DataType::Float32);
      const std::string negative =
          subtracts ? builder.node("Sub", {builder.scalar(0), x}) : builder.node("Neg", {x});
      return builder.quantize(builder.node("Reciprocal", {negative}), 1, DataType::Int8);
    });
  };
  EXPECT_NE(check_pair(reciprocal_of_negative(false), reciprocal_of_negative(true)).verdict,
            Verdict::Proved);
}

// x + 0 * (1 / (x - 77)) is x, but for a division by zero.
TEST(Pairs, AStepWithNoMeaningCountsEvenIfItCancels) {
  const Model original = on_bytes([](ModelBuilder& builder, const std::string& x) {
    return builder.quantize(builder.dequantize(x, 1, DataType::Int8), 1, DataType::Int8);
  });
  const Model lowered = on_bytes([](ModelBuilder& builder, const std::string& codes) {
    const auto number = [&](int64_t value) { return builder.scalar(DataType::Int32, value); };
    const std::string x = cast(builder, codes, DataType::Int32);
    const std::string quotient =
        builder.node("Div", {number(1), builder.node("Sub", {x, number(77)})});
    return cast(builder, builder.node("Add", {x, builder.node("Mul", {quotient, number(0)})}),
                DataType::Int8);
  });
  EXPECT_NE(check_pair(original, lowered).verdict, Verdict::Proved);
}

void expect_exports_proved(const Model& model, const InputOptions& inputs) {
  SCOPED_TRACE(model.source);
  const Model exact = rewrite(model, {exporter::Target::Exact}).model;
  EXPECT_EQ(check_pair(model, exact, {inputs, 0}).verdict, Verdict::Proved);
  const Model qlinear = rewrite(model, {exporter::Target::QLinear}).model;
  EXPECT_EQ(check_pair(model, qlinear, {inputs, 1}).verdict, Verdict::Proved);
}

TEST(Pairs, AnEmbeddingOnItsOwnGridIsProved) {
  ModelBuilder builder;
  Tensor table(DataType::UInt8, {300, 8});
  for (int64_t i = 0; i < table.size(); ++i) table.set_integer(i, i * 37 % 251);
  const std::string rows = builder.node(
      "Gather", {builder.dequantize(builder.constant(table), 0.1F, DataType::UInt8, 120),
                 builder.input("ids", DataType::Int64, {5})});
  builder.output(builder.quantize(rows, 0.1F, DataType::UInt8, 120), DataType::UInt8, {5, 8});
  expect_exports_proved(builder.model(), {});
}

TEST(Pairs, TheExportsOfTheCorpusAndTheExampleAreProved) {
  for (const fs::path& folder : find_cases(kRoot / "corpus"))
    expect_exports_proved(model_in(folder, "model"), {.directory = folder / "test_data_set_0"});
  expect_exports_proved(model_in(kRoot / "examples/digits", "model"), {});
}

}  // namespace
}  // namespace exactq
