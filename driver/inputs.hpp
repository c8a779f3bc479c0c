#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "driver/given_inputs.hpp"
#include "driver/samples.hpp"
#include "driver/scope.hpp"
#include "driver/size_choice.hpp"
#include "graph/resolve.hpp"

// A model's inputs, from the user's files or made up.
namespace exactq {

// The shape of every input, and the values of those that are given. Symbolic sizes that are not
// given are chosen.
std::vector<InputFacts> read_inputs(const Model& model, const InputOptions& options,
                                    SizeChoice choice = SizeChoice::Usual);

// The values that the model's symbolic sizes have in this graph of it.
Sizes sizes_in(const Model& model, const Graph& graph);

// Throws NoMeaning if an input that is a scale is given as zero, or not finite.
void check_given_scales(const Graph& graph, const std::vector<InputFacts>& given);

// The model with its inputs declared at the shapes that are given. An input whose given value
// decides a shape becomes an initializer.
Model specialized(Model model, InputOptions options);

// The given inputs, and samples for the rest.
std::vector<Tensor> sampled_inputs(const Graph& graph, const std::vector<InputFacts>& given,
                                   Sampler& sampler, Spread spread);

// Calls `use` with the given inputs, and seeded ones for the rest. While it throws NoMeaning, tries
// tamer ones; if none has a meaning, throws Undecided.
void with_valid_inputs(const Graph& graph, const std::vector<InputFacts>& given, uint64_t seed,
                       const std::function<void(const std::vector<Tensor>&)>& use);

}  // namespace exactq
