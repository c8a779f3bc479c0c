#pragma once

#include <map>

#include "prover/arithmetic/extract.hpp"

// The int32 arithmetic that goes on from the accumulator of a ConvInteger or a MatMulInteger.
namespace exactq {

// Makes the int32 constants that are next added to the accumulator, or taken from it, its bias.
// That gives the same bits, and lets their overflow be seen. Returns the whole graph's value that
// holds the biased sum.
ValueId take_in_integer_bias(const prover::Site& whole, prover::Extract& extract);

struct LaterWrap {
  NodeId node;
  bool is_bounded;  // Else nothing is known of the size of its result.
};

// Of accumulators with these ranges, those that lead to int32 arithmetic which may wrap.
std::map<ValueId, LaterWrap> later_wraps(const Graph& graph,
                                         const std::map<ValueId, Range>& accumulators);

}  // namespace exactq
