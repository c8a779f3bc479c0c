#pragma once

#include "oracle/site.hpp"

namespace exactq::oracle {

// The node's output if it is plain arithmetic from stored integers to integers, as lowered models
// are full of; else an empty tensor. Machine words wrap as the result's type does.
Tensor computed_in_words(const Site& site);

}  // namespace exactq::oracle
