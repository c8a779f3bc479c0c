#include "driver/check_pair.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdlib>

#include "driver/program.hpp"
#include "driver/rewrite.hpp"
#include "fuzz/campaign.hpp"
#include "fuzz/generators/generate.hpp"
#include "graph/error.hpp"
#include "graph/files.hpp"
#include "graph/ulp.hpp"

// Spoils right lowerings at random. Whatever `check` then proves must hold on every input tried.
namespace exactq::fuzz {
namespace {

constexpr int kMutantsPerModel = 4;
constexpr int kInputsPerProof = 24;

Tensor with_one_element_changed(const Tensor& tensor, Random& random) {
  Tensor changed = tensor.clone();
  if (tensor.size() == 0) return changed;
  const auto index = static_cast<int64_t>(random.below(tensor.size()));
  if (tensor.type() == DataType::Float32) {
    changed.elements<float>()[index] *=
        static_cast<float>(1 + std::ldexp(random.real(-1, 1), -static_cast<int>(random.below(12))));
  } else if (is_integer(tensor.type())) {
    // From one step to the size of the value itself.
    const int64_t value = tensor.integer_at(index);
    const int64_t step =
        std::max<int64_t>(std::abs(value / 2) >> random.below(24), 1 + random.in({0, 3}));
    const Range range = range_of(tensor.type());
    const __int128_t moved = __int128_t{value} + (random.below(2) == 0 ? step : -step);
    changed.set_integer(index,
                        static_cast<int64_t>(std::clamp<__int128_t>(moved, range.low, range.high)));
  }
  return changed;
}

void change(Attribute& attribute, Random& random) {
  const int64_t step = random.below(2) == 0 ? 1 : -1;
  if (auto* number = std::get_if<int64_t>(&attribute)) *number += step;
  if (auto* real = std::get_if<float>(&attribute))
    *real += static_cast<float>(random.real(-0.1, 0.1));
  if (auto* list = std::get_if<std::vector<int64_t>>(&attribute);
      list != nullptr && !list->empty()) {
    int64_t& one = (*list)[random.below(list->size())];
    int64_t& other = (*list)[random.below(list->size())];
    // Both keep the output's shape more often than a single change does.
    if (random.below(2) == 0) {
      std::swap(one, other);
    } else {
      one += step;
      other -= step;
    }
  }
}

// With one constant, attribute or order of inputs changed.
Model mutant_of(Model model, Random& random) {
  ModelNode& node = model.nodes[random.below(model.nodes.size())];
  const uint64_t way = random.below(8);
  if (way < 2 && !node.attributes.empty()) {
    change(std::next(node.attributes.begin(),
                     static_cast<int64_t>(random.below(node.attributes.size())))
               ->second,
           random);
  } else if (way == 2 && node.inputs.size() == 2) {
    std::swap(node.inputs[0], node.inputs[1]);
  } else if (!model.initializers.empty()) {
    Tensor& constant = std::next(model.initializers.begin(),
                                 static_cast<int64_t>(random.below(model.initializers.size())))
                           ->second;
    constant = with_one_element_changed(constant, random);
  }
  return model;
}

// The sample's inputs, with other codes.
std::vector<Tensor> varied(std::vector<Tensor> inputs, Random& random) {
  for (Tensor& input : inputs) {
    if (is_float(input.type()) || bit_width(input.type()) > 16) continue;
    const Range range = range_of(input.type());
    const bool at_ends = random.below(3) == 0;
    input = input.clone();
    for (int64_t i = 0; i < input.size(); ++i)
      input.set_integer(i, !at_ends               ? random.in(range)
                           : random.below(2) == 0 ? range.low
                                                  : range.high);
  }
  return inputs;
}

int64_t widest_difference(const Sample& sample, const Model& other, Random& random) {
  const Program own(sample.model, sample.inputs);
  const Program foreign(other, sample.inputs);
  int64_t widest = 0;
  for (int attempt = 0; attempt < kInputsPerProof; ++attempt) {
    const std::vector<Tensor> inputs = attempt == 0 ? sample.inputs : varied(sample.inputs, random);
    try {
      const std::vector<Tensor> expected = own.run_oracle(inputs);
      const std::vector<Tensor> actual = foreign.run_oracle(inputs);
      for (size_t i = 0; i < expected.size(); ++i)
        widest = std::max(widest, difference_between(expected[i], actual[i]).max_ulp);
    } catch (const NoMeaning&) {
      continue;
    }
  }
  return widest;
}

struct Tally {
  int exports = 0;
  int exports_proved = 0;
  int mutants_proved = 0;
  int mutants_refuted = 0;
};

// Nothing if the model is not valid, or does not take the sample's inputs.
std::optional<Verdict> verdict_on(const Sample& sample, const Model& lowered, int64_t max_ulp) {
  try {
    return check_pair(sample.model, lowered, sample.inputs, {.max_ulp = max_ulp}).verdict;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void test_mutants(const Sample& sample, exporter::Target target, int64_t max_ulp, Random& random,
                  Tally& tally) {
  Model lowered;
  try {
    lowered = rewrite(sample.model, {target}).model;
  } catch (const Error&) {
    return;
  }
  const std::optional<Verdict> verdict = verdict_on(sample, lowered, max_ulp);
  if (!verdict || lowered.nodes.empty()) return;
  EXPECT_NE(verdict, Verdict::Refuted);
  ++tally.exports;
  tally.exports_proved += verdict == Verdict::Proved ? 1 : 0;
  for (int i = 0; i < kMutantsPerModel; ++i) {
    const Model mutant = mutant_of(i == 0 ? sample.model : lowered, random);
    const std::optional<Verdict> judged = verdict_on(sample, mutant, max_ulp);
    tally.mutants_refuted += judged == Verdict::Refuted ? 1 : 0;
    if (judged != Verdict::Proved) continue;
    ++tally.mutants_proved;
    EXPECT_LE(widest_difference(sample, mutant, random), max_ulp);
  }
}

int model_count() {
  const char* setting = std::getenv("EXACTQ_MUTATED_MODELS");
  return setting == nullptr ? 60 : std::stoi(setting);
}

void expect_telling(const Tally& tally) {
  std::cout << tally.exports_proved << " of " << tally.exports
            << " exports proved; of their mutants, " << tally.mutants_proved << " proved and "
            << tally.mutants_refuted << " refuted\n";
  EXPECT_GT(tally.mutants_proved, model_count() / 4);
  EXPECT_GT(tally.mutants_refuted, model_count() / 4);
}

// Exactness composes, so a proof at 0 ULP can be tested on the outputs of any model.
TEST(CheckPair, ProvesNoMutantOfAnExactExportThatDiffers) {
  Tally tally;
  Random random(1);
  for (int number = 0; number < model_count(); ++number) {
    SCOPED_TRACE(number);
    test_mutants(sample_of(1, number), exporter::Target::Exact, 0, random, tally);
  }
  expect_telling(tally);
}

TEST(CheckPair, ProvesNoMutantOfOneRegionThatIsTwoStepsOff) {
  Tally tally;
  Random random(2);
  for (int number = 0; number < model_count(); ++number) {
    SCOPED_TRACE(number);
    Choices choose(seed_of(2, number));
    const auto generate_one =
        std::array{generate_bias_folding, generate_requantization, generate_leaky_relu}[number % 3];
    const Sample sample = generate_one(choose, choose_habits(choose));
    if (Program(sample.model, sample.inputs).regions().size() != 1) continue;
    test_mutants(sample, number % 2 == 0 ? exporter::Target::QLinear : exporter::Target::Exact, 1,
                 random, tally);
  }
  expect_telling(tally);
}

}  // namespace
}  // namespace exactq::fuzz
