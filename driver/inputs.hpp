#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "driver/input_options.hpp"
#include "graph/resolve.hpp"

// A model's inputs, from the user's files or made up.
namespace exactq {

// The shape of every input, and the values of those that are given.
std::vector<InputFacts> read_inputs(const Model& model, const InputOptions& options);

// The model with its inputs declared at these shapes, each NAME=1,3,224,224. The symbolic sizes
// that they settle are settled in the other inputs too.
Model with_shapes(Model model, const std::vector<std::string>& shapes);

// Throws BadInput, naming the input, unless these have the model's types and shapes.
void check_inputs(const Model& model, const std::vector<Tensor>& inputs);

// Calls `use` with the given inputs, and seeded ones for the rest. While it throws NoMeaning, tries
// tamer ones; if none has a meaning, throws Undecided.
void with_valid_inputs(const Graph& graph, const std::vector<InputFacts>& given, uint64_t seed,
                       const std::function<void(const std::vector<Tensor>&)>& use);

}  // namespace exactq
