#pragma once

#include <optional>
#include <vector>

#include "prover/audit/product_bound.hpp"

namespace exactq::prover {

// New constants for a product, with which an int32 bias can be passed through and no int32
// accumulator overflows.
struct Refit {
  struct Channel {
    float weight_scale;
    int64_t bias;  // On the scale that follows.
    float bias_scale;
  };
  std::vector<Channel> channels;
  int64_t widened_channels = 0;
  Tensor weights;  // If some channel is widened: the codes, as the node takes them.

  // The most that the real sum can move, and the region's output.
  double moves_sum = 0;
  std::optional<int64_t> moves_ulp;
};

// Throws NotKnown, with the reason, if there are none. Widening may move the output by `allowed`.
Refit refit(const ProductSurvey& survey, int64_t allowed);

// The most that a region's codes move if a product's sum moves by `move`; nothing without a gain.
std::optional<int64_t> ulp_of_move(const Site& site, const ProductSurvey& survey, double move);

}  // namespace exactq::prover
