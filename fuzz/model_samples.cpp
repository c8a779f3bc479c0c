#include "fuzz/model_samples.hpp"

#include <array>

#include "driver/given_inputs.hpp"
#include "driver/inputs.hpp"
#include "driver/program.hpp"
#include "driver/runtime/command.hpp"
#include "driver/samples.hpp"
#include "fuzz/choices.hpp"
#include "graph/error.hpp"

namespace exactq::fuzz {

SampleMaker samples_of(Model model, InputOptions inputs) {
  feed_initializers(model, inputs);
  const std::vector<InputFacts> given = read_inputs(model, inputs);
  const auto program = std::make_shared<const Program>(model, given);
  // To a judge every model is valid, so a bad one is refused here.
  with_valid_inputs(program->graph(), given, inputs.seed,
                    [&](const std::vector<Tensor>& tried) { program->run_oracle(tried); });

  return [model = std::move(model), given, program](uint64_t seed, uint64_t number) {
    constexpr std::array kSpreads{Spread::Typical, Spread::Edges,    Spread::Typical,
                                  Spread::Edges,   Spread::Positive, Spread::Uniform};
    Sample sample{.model = model, .seed = seed_of(seed, number)};
    Sampler sampler(program->graph(), sample.seed);
    for (size_t i = 0; i < given.size(); ++i) {
      const Spread spread = kSpreads[sampler.random()() % kSpreads.size()];
      sample.inputs.push_back(given[i].value ? given[i].value
                                             : sampler.sample(program->graph().inputs[i], spread));
    }
    return sample;
  };
}

std::string arguments_of(const std::string& model, const InputOptions& inputs) {
  using runtime::for_a_shell;
  std::string text;
  for (const std::string& file : inputs.files) text += " --input " + for_a_shell(file);
  for (const auto& [name, value] : inputs.values) text += " --input " + for_a_shell(name + "=FILE");
  if (!inputs.directory.empty()) text += " --input-dir " + for_a_shell(inputs.directory);
  for (const std::string& shape : inputs.shapes) text += " --shape " + for_a_shell(shape);
  if (model.empty() && !text.empty()) throw BadInput("inputs and shapes need a model to fuzz");
  return for_a_shell(model) + text;
}

}  // namespace exactq::fuzz
