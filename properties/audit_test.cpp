#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "driver/auditing/region.hpp"
#include "driver/auditing/trial.hpp"
#include "driver/describe.hpp"
#include "driver/fix.hpp"
#include "driver/program.hpp"
#include "fuzz/generators/generate.hpp"
#include "graph/builder.hpp"
#include "graph/ulp.hpp"
#include "properties/property.hpp"
#include "prover/arithmetic/compute.hpp"
#include "prover/audit/product_witness.hpp"

// Holds the code to the bounds that docs/audit-reference.md derives.
namespace exactq::fuzz {
namespace {

using prover::Arithmetic;

float scale_between(Choices& choose, double least_power, double most_power) {
  const double power = choose.real(least_power, most_power);
  return static_cast<float>(std::exp2(choose.one_in(3) ? std::ceil(power) - 1 : power));
}

// A model from every uint8 code, in a column, through `middle` to a Q.
struct Layer {
  float input_scale;
  int64_t input_zero_point;
  float output_scale;
  int64_t output_zero_point;

  Sample sample(const std::function<std::string(ModelBuilder&, const std::string&)>& middle) const {
    ModelBuilder builder;
    const std::string x = builder.dequantize(builder.input("x", DataType::UInt8, {256, 1}),
                                             input_scale, DataType::UInt8, input_zero_point);
    builder.output(
        builder.quantize(middle(builder, x), output_scale, DataType::UInt8, output_zero_point),
        DataType::UInt8);
    std::vector<int64_t> codes(256);
    std::iota(codes.begin(), codes.end(), 0);
    return {builder.model(), {Tensor::of_integers(DataType::UInt8, {256, 1}, codes)}};
  }

  Sample requantization() const {
    return sample([](ModelBuilder&, const std::string& x) { return x; });
  }

  Sample leaky_relu(float alpha) const {
    return sample([&](ModelBuilder& builder, const std::string& x) {
      return builder.node("LeakyRelu", {x}, {{"alpha", alpha}});
    });
  }

  // With one weight, on the scale 1.
  Sample product(int64_t weight, float bias) const {
    return sample([&](ModelBuilder& builder, const std::string& x) {
      const std::string codes =
          builder.constant(Tensor::of_integers(DataType::Int8, {1, 1}, {weight}));
      return builder.node("Gemm",
                          {x, builder.dequantize(codes, 1, DataType::Int8), builder.scalar(bias)});
    });
  }
};

Layer layer_with_ratio(Choices& choose, double least_power, double most_power) {
  const float output_scale = scale_between(choose, -8, 2);
  return {output_scale * scale_between(choose, least_power + 1, most_power), choose.between(0, 255),
          output_scale, choose.between(0, 255)};
}

// Over all inputs, since the sample holds every code.
int64_t enumerated_error(const Sample& sample, const Arithmetic& arithmetic) {
  const Program program(sample.model, sample.inputs);
  const Tensors tensors = initial_tensors(program.graph(), sample.inputs);
  const Tensor actual = compute(program.graph(), program.regions()[0], tensors, arithmetic).output;
  return difference_between(program.run_oracle(sample.inputs)[0], actual).max_ulp;
}

Audit audit_of(const Sample& sample, const AuditOptions& options) {
  const Program program(sample.model, sample.inputs);
  return audit(sample.model, program.graph(), program.run_oracle_keeping_all(sample.inputs),
               options);
}

// The audit's verdict must be that of plain enumeration.
void require_error_of_at_most(int64_t most, const Sample& sample, const Arithmetic& arithmetic) {
  const int64_t error = enumerated_error(sample, arithmetic);
  require(error <= most, "the derived bound holds", sample);
  const Audit result = audit_of(sample, {.arithmetic = arithmetic});
  require(result.layers[0].region.bound_ulp == error, "the audit's bound is the enumerated one",
          sample);
  require(result.verdict == (error > 1 ? Verdict::Refuted : Verdict::Proved), "the verdicts agree",
          sample);
}

const Arithmetic kFolding{.name = "folding", .bias = Arithmetic::Bias::Folded};

const Arithmetic& any_target(Choices& choose) {
  const std::vector<Arithmetic>& all = prover::named_arithmetics();
  return all[choose.between(1, std::ssize(all) - 1)];
}

Arithmetic own_arithmetic(int multiplier_bits, prover::Rounding rounding,
                          int accumulator_bits = 32) {
  return {.name = "own",
          .ratio = Arithmetic::Ratio::Float64,
          .multiplier_bits = multiplier_bits,
          .rounding = rounding,
          .accumulator_bits = accumulator_bits,
          .bias = Arithmetic::Bias::Converted,
          .bias_bits = accumulator_bits};
}

TEST(BiasFolding, CostsAtMostHalfTheMultiplierPlusOne) {
  for_all([](Choices& choose) {
    const Layer layer = layer_with_ratio(choose, -10, 4);
    const Sample sample = layer.product(
        choose.between(-128, 127), static_cast<float>(choose.real(-99, 99)) * layer.output_scale);
    const double multiplier = double{layer.input_scale} / layer.output_scale;
    require_error_of_at_most(static_cast<int64_t>(multiplier / 2) + 1, sample, kFolding);
  });
}

TEST(BiasFolding, BreaksWithALargeMultiplierOrPastInt32) {
  // 0.5 folds to 0, so 8x + 4 becomes 8x.
  EXPECT_EQ(enumerated_error(Layer{1, 0, 0.125, 0}.product(1, 0.5), kFolding), 4);
  // 100 is 100 * 2^30 steps, and saturates to 2.
  EXPECT_EQ(enumerated_error(Layer{0x1p-30F, 0, 1, 0}.product(1, 100), kFolding), 98);
}

TEST(Requantization, IsWithinOneUlpOnEveryTarget) {
  for_all([](Choices& choose) {
    const Layer layer = layer_with_ratio(choose, -12, 7);
    require_error_of_at_most(1, layer.product(choose.between(-128, 127), 0), any_target(choose));
    require_error_of_at_most(1, layer.requantization(), any_target(choose));
  });
}

TEST(Requantization, ErrsByTheOutputsRangeOverTheMultipliers) {
  for_all([](Choices& choose) {
    const auto bits = static_cast<int>(choose.between(2, 12));
    const auto rounding = choose.pick(
        {prover::Rounding::TiesToEven, prover::Rounding::TiesUp, prover::Rounding::TiesAway});
    const Sample sample = layer_with_ratio(choose, -8, 2).product(choose.between(-128, 127), 0);
    require_error_of_at_most(255 / ((1 << bits) - 1) + 1, sample, own_arithmetic(bits, rounding));
  });
}

TEST(Requantization, BreaksWithAShortMultiplierOrAnOverflow) {
  // Four bits hold 0.53 as 8/16, and 254 * 0.53 = 134.62 becomes 127.
  EXPECT_EQ(enumerated_error(Layer{0.53F, 0, 1, 0}.requantization(),
                             own_arithmetic(4, prover::Rounding::TiesUp)),
            8);
  // The sums 128 to 255 wrap in 8 bits to negative ones, whose code is 0.
  EXPECT_EQ(enumerated_error(Layer{1, 0, 1, 0}.product(1, 0),
                             own_arithmetic(31, prover::Rounding::TiesUp, 8)),
            255);
}

TEST(LeakyRelu, TextbookEquationsErrByHalfOfAlphaPlusOneAndAHalf) {
  for_all([](Choices& choose) {
    const auto alpha =
        static_cast<float>(choose.one_in(2) ? choose.real(-0.999, 0.999) : choose.real(-4, 4));
    const Arithmetic tvm = prover::load_arithmetic(choose.pick({"tvm-upward", "tvm-tonearest"}));
    const auto most = static_cast<int64_t>(std::fabs(alpha) / 2 + 1.5 + 0x1p-12);
    require_error_of_at_most(most, layer_with_ratio(choose, -6, 4).leaky_relu(alpha), tvm);
  });
}

TEST(LeakyRelu, TextbookEquationsHoldForAlphaBelowOneAndBreakAboveIt) {
  const Arithmetic tvm = prover::load_arithmetic("tvm-upward");
  EXPECT_EQ(audit_of(Layer{0.125, 60, 0.6F, 17}.leaky_relu(0.9F), {.arithmetic = tvm}).verdict,
            Verdict::Proved);
  // The code 126 stands for -0.5, which requantizes to 0; times 4 it should be -2.
  EXPECT_EQ(enumerated_error(Layer{0.25, 128, 1, 128}.leaky_relu(4), tvm), 2);
}

Sample any_sample(Choices& choose) {
  const auto generator = choose.pick(
      {generate_bias_folding, generate_bias_folding, generate_requantization, generate_leaky_relu});
  return choose.one_in(2) ? generate(choose) : generator(choose, choose_habits(choose));
}

TEST(Arithmetic, SumsProductsAsTheOracleDoes) {
  // Too wide to wrap, but not marked as exact, so it does not go straight to the oracle.
  const Arithmetic wide{.accumulator_bits = 60};
  for_all([&](Choices& choose) {
    const Sample sample = any_sample(choose);
    const Program program(sample.model, sample.inputs);
    const Tensors exact = program.run_oracle_keeping_all(sample.inputs);
    for (const Region& region : program.regions()) {
      if (const Tensor actual = compute(program.graph(), region, exact, wide).output)
        require_equal({exact[region.output]}, {actual}, sample);
    }
  });
}

TEST(Audit, NoInputExceedsABound) {
  for_all([](Choices& choose) {
    const Sample sample = any_sample(choose);
    const Arithmetic arithmetic =
        choose.one_in(3) ? own_arithmetic(static_cast<int>(choose.between(1, 32)),
                                          static_cast<prover::Rounding>(choose.below(6)),
                                          static_cast<int>(choose.between(8, 64)))
                         : any_target(choose);
    const Program program(sample.model, sample.inputs);
    const Graph& graph = program.graph();
    const Tensors exact = program.run_oracle_keeping_all(sample.inputs);
    const Audit result =
        audit(sample.model, graph, exact, {.arithmetic = arithmetic, .max_ulp = choose.below(3)});
    for (const AuditFinding& finding : result.findings) {
      require(finding.kind == AuditFinding::Overflow ||
                  finding.witness.expected != finding.witness.actual,
              "a witness shows a difference", sample);
    }
    for (const Region& region : program.regions()) {
      const auto layer =
          std::ranges::find(result.layers, name_of(graph, region.output),
                            [](const LayerAudit& each) { return each.region.output; });
      if (graph.values[region.output].name.empty() || layer == result.layers.end() ||
          !layer->region.bound_ulp)
        continue;
      const Tensor actual = compute(graph, region, exact, arithmetic).output;
      require(actual && difference_between(exact[region.output], actual).max_ulp <=
                            *layer->region.bound_ulp,
              "the bound of " + layer->region.output + " holds for " + arithmetic.name, sample);
    }
  });
}

TEST(Fix, RemovesFindingsAndMovesNoOutputFartherThanItSays) {
  for_all([](Choices& choose) {
    const Sample sample = generate_bias_folding(choose, choose_habits(choose));
    const Fixed fixed = fix(sample.model);
    const std::vector<Tensor> before = run_oracle(sample);
    const std::vector<Tensor> after = run_oracle({fixed.model, sample.inputs});
    if (fixed.report.not_fixed.empty())
      require(audit(fixed.model).findings.empty(), "no finding is left", sample);
    for (const AuditFix::Refusal& refusal : fixed.report.not_fixed)
      require(!refusal.reason.starts_with("when both were run"), "no move is misjudged", sample);
    if (fixed.report.changes.empty()) require_equal(before, after, sample);
    for (const AuditFix::Change& change : fixed.report.changes) {
      if (!change.moves_ulp || change.output != sample.model.outputs[0].name) continue;
      require(difference_between(before[0], after[0]).max_ulp <= *change.moves_ulp,
              "the stated move holds", sample);
    }
  });
}

TEST(Fix, ItsTrialCatchesAMoveThatIsUnderstated) {
  // A bias of 3 is 3 in the sum, and 6 steps of the output.
  const Layer layer{1, 0, 0.5, 0};
  const AuditSubject before(layer.product(1, 0).model, {});
  const AuditSubject after(layer.product(1, 3).model, {});
  const Region old_region = regions_of(before.graph)[0];
  const Region new_region = regions_of(after.graph)[0];
  const prover::Site site{before.graph, old_region, before.tensors};
  const auto holds = [&](int64_t ulp, double sum) {
    return holds_when_run(site, {after.graph, new_region, after.tensors},
                          {ulp, {{prover::product_nodes(site)[0], sum}}});
  };
  EXPECT_TRUE(holds(6, 3));
  EXPECT_FALSE(holds(5, 3));
  EXPECT_FALSE(holds(6, 2.9));
}

TEST(Audit, ARunCatchesABoundThatIsUnderstated) {
  // As above, folding 0.5 to 0 costs 4 ULP.
  const AuditSubject subject(Layer{1, 0, 0.125, 0}.product(1, 0.5).model, {});
  const Region region = regions_of(subject.graph)[0];
  const prover::Site site{subject.graph, region, subject.tensors};
  const prover::ProductSurvey survey(site, prover::product_nodes(site)[0]);
  const prover::TargetProduct target(site, survey.product, kFolding);
  EXPECT_FALSE(find_excess(site, survey, target, {{4, 4}}));
  EXPECT_EQ(find_excess(site, survey, target, {{3, 3}}).value().ulp, 4);
}

// A bias of 0.9 output steps is 0.45 of the accumulator's, and folds to 0. One such costs 1 ULP,
// and two in one region cost 2: the exact code is 2 x + 2 x + 1.8, rounded.
TEST(Audit, AddsUpTheBiasesOfOneRegion) {
  const auto with_products = [](int count) {
    return Layer{2, 0, 1, 0}.sample([&](ModelBuilder& builder, const std::string& x) {
      const std::string one = builder.constant(Tensor::of_integers(DataType::Int8, {1, 1}, {1}));
      ModelBuilder::Names sums;
      while (std::ssize(sums) < count)
        sums.push_back(builder.node(
            "Gemm", {x, builder.dequantize(one, 1, DataType::Int8), builder.scalar(0.9F)}));
      return builder.node("Sum", sums);
    });
  };
  EXPECT_EQ(audit_of(with_products(1), {}).verdict, Verdict::Proved);
  EXPECT_EQ(audit_of(with_products(2), {}).verdict, Verdict::Undecided);
  EXPECT_EQ(audit_of(with_products(2), {.max_ulp = 2}).layers[0].region.bound_ulp, 2);
}

}  // namespace
}  // namespace exactq::fuzz
