#include "prover/prover.hpp"

#include <gtest/gtest.h>

#include <random>

#include "driver/program.hpp"
#include "graph/builder.hpp"
#include "oracle/oracle.hpp"
#include "rewriter/plan/estimate.hpp"

// Each test takes a right plan, breaks it, and expects the prover to notice.
namespace exactq::prover {
namespace {

using enum DataType;
using Channel = plan::Requantize::Channel;

constexpr int64_t kChannels = 3;
const std::vector<int64_t> kBias{900, -1400, 37};

class Subject {
 public:
  explicit Subject(const Model& model, const std::vector<Shape>& shapes)
      : program_(model, facts(shapes)), plan_(*program_.lowered(0, {}).plan) {}

  template <class Action>
  plan::Step& step_with() {
    return *std::ranges::find_if(plan_.steps, [](const plan::Step& step) {
      return std::holds_alternative<Action>(step.action);
    });
  }
  template <class Action>
  Action& action() {
    return std::get<Action>(step_with<Action>().action);
  }
  plan::Plan& plan() { return plan_; }

  // Changes the exact coefficients, and gives them a sound estimate.
  void change_channels(const std::function<void(Channel&, size_t)>& change) {
    auto& requantize = action<plan::Requantize>();
    for (size_t i = 0; i < requantize.channels.values.size(); ++i)
      change(requantize.channels.values[i], i);
    std::vector<Range> ranges;
    for (const plan::Slot operand : step_with<plan::Requantize>().operands)
      ranges.push_back(plan_.steps[operand].range);
    plan::fill_estimates(requantize, ranges);
  }

  Proof prove(int64_t max_ulp = 0) const {
    return prove_region(program_.graph(), program_.regions()[0], {},
                        std::make_shared<plan::Plan>(plan_), max_ulp);
  }

  void expect_refuted(int64_t max_ulp = 0) const {
    const Proof proof = prove(max_ulp);
    ASSERT_EQ(proof.verdict, Proof::Refuted) << proof.reason;
    const Witness& witness = proof.witness.value();
    const Tensor exact = oracle::evaluate_by(oracle::Path::Plain, program_.graph(),
                                             program_.regions()[0], witness.inputs);
    EXPECT_EQ(exact.real_at(witness.element), witness.expected);
    EXPECT_GT(std::abs(witness.actual - witness.expected), is_float(exact.type()) ? 0 : max_ulp);
  }

 private:
  static std::vector<InputFacts> facts(const std::vector<Shape>& shapes) {
    std::vector<InputFacts> all;
    for (const Shape& shape : shapes) all.push_back({shape});
    return all;
  }

  Program program_;
  plan::Plan plan_;
};

Subject convolution(float bias_scale) {
  std::mt19937 random(1);
  std::vector<int64_t> weights(kChannels * 4 * 9);
  for (int64_t& weight : weights) weight = static_cast<int64_t>(random() % 255) - 127;
  ModelBuilder builder;
  const std::string x =
      builder.dequantize(builder.input("x", UInt8, {1, 4, 5, 5}), 0.04F, UInt8, 131);
  const std::string w =
      builder.node("DequantizeLinear",
                   {builder.constant(Tensor::of_integers(Int8, {kChannels, 4, 3, 3}, weights)),
                    builder.constant(Tensor::of_reals(Float32, {kChannels},
                                                      {0.0113729F, 0.00718371F, 0.0131847F}))},
                   {{"axis", int64_t{0}}});
  const std::string bias = builder.dequantize(
      builder.constant(Tensor::of_integers(Int32, {kChannels}, kBias)), bias_scale, Int32);
  const std::string y =
      builder.node("Conv", {x, w, bias}, {{"pads", std::vector<int64_t>{1, 1, 1, 1}}});
  builder.output(builder.quantize(y, 0.31F, UInt8, 120), UInt8);
  return Subject(builder.model(), {{1, 4, 5, 5}});
}

Subject of_one_input(const std::string& op_type, const Shape& shape,
                     ModelBuilder::Attributes attributes = {}) {
  ModelBuilder builder;
  const std::string x = builder.dequantize(builder.input("x", Int8, shape), 0.05F, Int8, 3);
  builder.output(
      builder.quantize(builder.node(op_type, {x}, std::move(attributes)), 0.01F, Int8, -20), Int8);
  return Subject(builder.model(), {shape});
}

TEST(Prover, ProvesTheRewritersPlan) {
  const Proof proof = convolution(0.001F).prove();
  EXPECT_EQ(proof.verdict, Proof::Proved) << proof.reason;
  EXPECT_EQ(proof.bound_ulp, 0);
}

// The accumulators at which a channel's code steps up, by plain arithmetic.
std::vector<BigInt> thresholds(const Channel& channel) {
  std::vector<BigInt> all;
  for (int64_t code = channel.clamp.low; code < channel.clamp.high; ++code) {
    const Rational at =
        (code - channel.zero_point + Rational(1, 2) - channel.offset) / channel.scales[0];
    mpz_cdiv_q(all.emplace_back().get_mpz_t(), at.get_num_mpz_t(), at.get_den_mpz_t());
  }
  return all;
}

TEST(Prover, RefutesAMultiplierThatMovesOneThreshold) {
  Subject subject = convolution(0.001F);
  subject.change_channels([](Channel& channel, size_t index) {
    if (index != 1) return;
    const std::vector<BigInt> right = thresholds(channel);
    const Rational nudge = channel.scales[0] / (int64_t{1} << 29);
    while (thresholds(channel) == right) channel.scales[0] += nudge;
    const std::vector<BigInt> wrong = thresholds(channel);
    ASSERT_EQ(std::inner_product(right.begin(), right.end(), wrong.begin(), 0, std::plus<>(),
                                 std::not_equal_to<>()),
              1);
  });
  subject.expect_refuted();
  EXPECT_EQ(subject.prove(1).verdict, Proof::Proved);
  EXPECT_EQ(subject.prove(1).bound_ulp, 1);
}

TEST(Prover, ProvesAMultiplierThatMovesNoThreshold) {
  Subject subject = convolution(0.001F);
  subject.change_channels([](Channel& channel, size_t) {
    const std::vector<BigInt> right = thresholds(channel);
    channel.scales[0] += channel.scales[0] / (int64_t{1} << 60);
    ASSERT_EQ(thresholds(channel), right);
  });
  EXPECT_EQ(subject.prove().verdict, Proof::Proved);
}

TEST(Prover, RefutesABiasThatIsPassedThrough) {
  Subject subject = convolution(0.002F);
  subject.change_channels(
      [](Channel& channel, size_t i) { channel.offset = channel.scales[0] * kBias[i]; });
  subject.expect_refuted(1);
}

// Not in a short product, which the engine fits from the rationals, with no use for the estimate.
TEST(Prover, RefutesAWrongEstimate) {
  Subject subject = of_one_input("GlobalAveragePool", {1, 8, 7, 7});
  subject.action<plan::Requantize>().channels.values[0].estimate.offset += 0.125;
  subject.expect_refuted();
}

TEST(Prover, DoesNotProveAnEstimateWithoutAMargin) {
  Subject subject = convolution(0.001F);
  subject.action<plan::Requantize>().channels.values[0].estimate.margin = 0;
  EXPECT_NE(subject.prove().verdict, Proof::Proved);
}

TEST(Prover, RefutesAWrongZeroPoint) {
  Subject subject = convolution(0.001F);
  subject.action<plan::Shift>().amount.values[0] += 1;
  subject.step_with<plan::Shift>().range.high += 1;
  subject.step_with<plan::Apply>().range = {-(1 << 22), 1 << 22};
  subject.expect_refuted();
}

TEST(Prover, RefutesOtherPadding) {
  Subject subject = convolution(0.001F);
  std::get<op::Conv>(subject.action<plan::Apply>().op).window[0] = {.size = 3, .pad_begin = 2};
  subject.expect_refuted();
}

TEST(Prover, DoesNotProveAnAccumulatorThatIsTooNarrow) {
  Subject subject = convolution(0.001F);
  subject.step_with<plan::Apply>().range = range_of(Int16);
  const Proof proof = subject.prove();
  EXPECT_EQ(proof.verdict, Proof::Undecided);
  EXPECT_NE(proof.reason.find("wrap"), std::string::npos);
}

TEST(Prover, DoesNotBelieveAHint) {
  Subject subject = convolution(0.001F);
  for (plan::Hint& hint : subject.plan().hints) {
    if (!hint.slots.empty() && hint.sum.scales[0].is_scalar()) hint.sum.scales[0].values[0] *= 2;
  }
  subject.change_channels([](Channel& channel, size_t) { channel.scales[0] *= 2; });
  subject.expect_refuted();
}

TEST(Prover, RefutesOneWrongTableEntry) {
  Subject subject = of_one_input("Sigmoid", {2});
  Tensor& entries = subject.action<plan::Table>().entries;
  entries.set_integer(141, entries.integer_at(141) + 2);
  subject.expect_refuted(1);
  EXPECT_EQ(subject.prove(2).bound_ulp, 2);
}

TEST(Prover, RefutesADroppedRelu) {
  Subject subject = of_one_input("Relu", {2});
  subject.change_channels([](Channel& channel, size_t) { channel.clamp.low = -128; });
  subject.plan().steps.back().range.low = -128;
  subject.expect_refuted();
}

TEST(Prover, RefutesAnEnclosureOfAnotherOperator) {
  Subject subject = of_one_input("Softmax", {3, 3});
  ASSERT_EQ(subject.prove().verdict, Proof::Proved);
  std::get<plan::Apply>(subject.plan().steps.end()[-2].action).op = op::Softmax{0, 1};
  subject.expect_refuted();
}

TEST(Prover, DoesNotProveAnEnclosureThatNamesAnotherValue) {
  Subject subject = of_one_input("Softmax", {3, 3});
  std::vector<plan::Step>& steps = subject.plan().steps;
  steps.end()[-2].encloses = steps[steps.end()[-2].operands[0]].encloses;
  EXPECT_NE(subject.prove().verdict, Proof::Proved);
}

TEST(Prover, RefutesAnAxisThatDoesNotFollowATranspose) {
  ModelBuilder builder;
  const std::string x =
      builder.node("DequantizeLinear",
                   {builder.input("x", Int8, {3, 3}),
                    builder.constant(Tensor::of_reals(Float32, {3}, {0.5, 0.25, 0.75}))},
                   {{"axis", int64_t{0}}});
  builder.output(builder.quantize(builder.node("Transpose", {x}), 1, Int8), Int8);
  Subject subject(builder.model(), {{3, 3}});
  ASSERT_EQ(subject.prove().verdict, Proof::Proved);
  subject.action<plan::Requantize>().channels.shape = {3, 1};
  subject.expect_refuted();
}

}  // namespace
}  // namespace exactq::prover
