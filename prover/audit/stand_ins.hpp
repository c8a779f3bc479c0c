#pragma once

#include <vector>

#include "prover/arithmetic/site.hpp"

namespace exactq::prover {

// The site's tensors, with values for the parameters of its DQs that are not at hand; empty if all
// are. A sum is linear in each zero point, so it is extreme in one of these sets, whatever zero
// points arrive. The scales are made up: nothing that depends on them may be claimed.
std::vector<Tensors> with_stand_ins(const Site& site, NodeId product);

}  // namespace exactq::prover
