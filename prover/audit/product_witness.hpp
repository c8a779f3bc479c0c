#pragma once

#include "prover/audit/judgement.hpp"
#include "prover/audit/product_bound.hpp"

namespace exactq::prover {

// An input on which the target was seen to be more than `allowed` from the oracle.
std::optional<Evidence> find_error(const Site& site, const ProductSurvey& survey,
                                   const TargetProduct& target,
                                   const std::vector<ChannelBound>& bounds, int64_t allowed);

// Runs both sides on a few solved sums, where that is cheap. Returns an input on which they are
// farther apart than the bounds, which would be a fault in those.
std::optional<Evidence> find_excess(const Site& site, const ProductSurvey& survey,
                                    const TargetProduct& target,
                                    const std::vector<ChannelBound>& bounds);

// An input on which the accumulator of one of these channels was seen to wrap.
std::optional<Evidence> find_overflow(const Site& site, const ProductSurvey& survey,
                                      const TargetProduct& target,
                                      const std::vector<int64_t>& channels);

}  // namespace exactq::prover
