#pragma once

#include "prover/pairing/side.hpp"

namespace exactq::prover::pairing {

// An atom for each step of the part that may have no meaning. Steps with the same atom have none
// on the same inputs. A result that cancels, or is clamped to one step, shows nothing of this.
std::set<Slot> hazards_in(Algebra& algebra, Side& side, const Part& part);

}  // namespace exactq::prover::pairing
