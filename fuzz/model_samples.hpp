#pragma once

#include "driver/input_options.hpp"
#include "fuzz/campaign.hpp"

namespace exactq::fuzz {

// One model on ever other inputs, in place of generated graphs. Those that are given stay as they
// are. Throws as `verify` does, if the model is bad or no input has a meaning in it.
SampleMaker samples_of(Model model, InputOptions inputs);

// Those that give the command the same samples. Throws BadInput for inputs with no model.
std::string arguments_of(const std::string& model, const InputOptions& inputs);

}  // namespace exactq::fuzz
