#pragma once

#include "fuzz/choices.hpp"
#include "graph/model.hpp"

namespace exactq::fuzz::verdicts {

// The model with one change such as a compiler might make, rightly or wrongly. It may be invalid.
Model mutant_of(Model model, Choices& choose);

// The same function, with its ports in another order and its inner tensors under other names.
Model disguised(Model model, Choices& choose);

}  // namespace exactq::fuzz::verdicts
