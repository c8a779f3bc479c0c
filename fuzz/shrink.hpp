#pragma once

#include "fuzz/judge.hpp"

namespace exactq::fuzz {

// Cuts nodes, shapes and values for as long as the judge finds the same kind of fault.
Finding shrink(Finding finding, const Judge& judge);

}  // namespace exactq::fuzz
