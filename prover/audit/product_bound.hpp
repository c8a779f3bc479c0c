#pragma once

#include <optional>
#include <vector>

#include "prover/arithmetic/target_product.hpp"
#include "prover/audit/reach.hpp"
#include "prover/audit/thresholds.hpp"

namespace exactq::prover {

// A product, with all that is known of it whatever the arithmetic.
struct ProductSurvey {
  Product product;
  std::vector<Reach> reaches;
  double magnitude;            // That the real sum stays within, with any bias that is tried.
  std::optional<double> gain;  // From the sum to the output. Without one, no error has a bound.
  std::optional<double> steps_per_unit;  // Of the output, if it is one of codes.
  int float_precision;                   // Of the sum's type.

  ProductSurvey(const Site& site, NodeId node, Taps taps = Taps::AtTheseSizes);

  // The ULP that one step of a channel's accumulator is worth, at most. Without a gain it is no
  // bound, and only tells which errors are worth a search.
  double ulp_per_step(int64_t channel) const;

  // The sum within reach that comes nearest to giving this accumulator.
  int64_t sum_nearest(int64_t channel, double accumulator) const;
};

struct ChannelBound {
  double shift = 0;  // What the bias and saturating pairs add before rounding, by ulp_per_step.
  std::optional<int64_t> bound_ulp;  // Nothing if there is none.
};

// The reachable accumulators of a channel, were they not to wrap.
Range accumulators_of(const ProductSurvey& survey, const TargetProduct& target, int64_t channel);

// For a product with a tail. The argument is the sum over its stride.
Comparison comparison_of(const ProductSurvey& survey, const TargetProduct& target, int64_t channel);

// Each bound comes from a formula. It is made tight by thresholds where it exceeds `allowed`, and
// in as many other channels as is cheap.
std::vector<ChannelBound> bounds_of(const ProductSurvey& survey, const TargetProduct& target,
                                    int64_t allowed);

std::optional<int64_t> worst_of(const std::vector<ChannelBound>& bounds);

}  // namespace exactq::prover
