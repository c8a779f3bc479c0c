#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "rewriter/plan/plan.hpp"

namespace exactq::engine {

__extension__ using Int128 = __int128;

// A channel's value as (offset + the sum of scales[i] * operand i) / denominator.
struct CommonFraction {
  Int128 denominator;
  Int128 offset;
  std::vector<Int128> scales;
  Int128 bound;  // Of the numerator's magnitude, and that of its every partial sum.
};

// Nothing if that might overflow, for operands of at most these magnitudes.
std::optional<CommonFraction> common_fraction(const plan::Requantize::Channel& channel,
                                              const std::vector<int64_t>& magnitudes);

// Works out single elements of a Requantize from its rationals, on any thread.
class ExactRounding {
 public:
  ExactRounding(const plan::Requantize& requantize, std::vector<int64_t> magnitudes);
  ~ExactRounding();

  const std::vector<int64_t>& magnitudes() const { return magnitudes_; }
  int64_t value(int64_t channel, const int64_t* operands) const;

 private:
  struct Derived {
    std::optional<CommonFraction> fraction;
    int64_t zero_point;
    Range clamp;
  };
  const Derived& derived(int64_t channel) const;

  const std::vector<plan::Requantize::Channel>& channels_;
  std::vector<int64_t> magnitudes_;
  mutable std::vector<std::atomic<const Derived*>> derived_;  // At a channel's first close call.
};

}  // namespace exactq::engine
