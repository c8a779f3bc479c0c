#pragma once

#include "driver/given_sizes.hpp"
#include "graph/resolve.hpp"

namespace exactq {

// Where the search for sizes starts. The first two are realistic and unequal.
enum class SizeChoice : uint8_t {
  Usual,  // Images are multiples of 32, and lengths are odd.
  Other,  // Images are odd and lengths even, so that halving leaves the other remainder.
  Least,  // 1, or not much more, so that axes collapse and broadcast.
};

// The inputs, at the given sizes and at chosen ones for the rest. The model accepts those if the
// search finds any that it does, and every window has room. `values` is by input.
std::vector<InputFacts> with_chosen_sizes(const Model& model, const std::vector<Tensor>& values,
                                          const GivenSizes& given, SizeChoice choice,
                                          const ExactEvaluator& evaluate);

}  // namespace exactq
