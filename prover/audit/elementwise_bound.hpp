#pragma once

#include "prover/arithmetic/arithmetic.hpp"
#include "prover/audit/judgement.hpp"

namespace exactq::prover {

// For a region without a product. Throws NotKnown.
Judgement judge_elementwise(const Site& site, const Arithmetic& arithmetic, int64_t allowed);

}  // namespace exactq::prover
