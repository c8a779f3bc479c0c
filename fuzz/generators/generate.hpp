#pragma once

#include "fuzz/generators/draft.hpp"

namespace exactq::fuzz {

// A valid model of 1 to about 60 nodes, over every supported operator, with inputs.
Sample generate(Choices& choose);

// The three lowerings that compilers most often get wrong, each alone between DQs and a Q.
Sample generate_bias_folding(Choices& choose, const Habits& habits);
Sample generate_requantization(Choices& choose, const Habits& habits);
Sample generate_leaky_relu(Choices& choose, const Habits& habits);

}  // namespace exactq::fuzz
