#pragma once

#include "oracle/destination.hpp"
#include "oracle/schedule.hpp"

namespace exactq::oracle {

// Computes every kept value and then the output, whole and in intervals. Elements that this leaves
// open are settled exactly.
void run_dense_pass(const Schedule& schedule, Destination& destination);

}  // namespace exactq::oracle
