#pragma once

#include "fuzz/generators/draft.hpp"

namespace exactq::fuzz {

// A valid model of 1 to about 30 nodes, over every supported operator, with inputs.
Sample generate(Choices& choose);

// A model with one operator of each family in turn, for a narrower target or property.
Sample generate(Choices& choose, const Habits& habits,
                std::initializer_list<Flow (*)(Draft&)> families);

}  // namespace exactq::fuzz
