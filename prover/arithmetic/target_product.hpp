#pragma once

#include <vector>

#include "prover/arithmetic/excerpt.hpp"
#include "prover/arithmetic/rescaler.hpp"
#include "prover/arithmetic/staircase.hpp"
#include "prover/arithmetic/sums.hpp"

namespace exactq::prover {

// A product as an arithmetic carries it out. The product must outlive it.
class TargetProduct {
 public:
  // Throws NotKnown.
  TargetProduct(const Site& site, const Product& product, Arithmetic arithmetic);

  const Product& product() const { return product_; }
  // As it applies to this product.
  const Arithmetic& arithmetic() const { return arithmetic_; }
  Summation summation() const { return {.saturates_pairs = arithmetic_.saturates_pairs}; }

  // The integer that is added to a channel's sums.
  int64_t bias(int64_t channel) const { return biases_[channel]; }
  // How far that is from the exact offset.
  double bias_error(int64_t channel) const;

  int64_t accumulator(int64_t channel, int64_t sum) const {
    return wrapped(sum + biases_[channel], arithmetic_.accumulator_bits);
  }

  // Null if the ratio is exact.
  const Rescaler* rescaler(int64_t channel) const {
    return rescalers_.empty() ? nullptr : &rescalers_[channel];
  }

  // With a tail: a channel's code, less the zero point, as a function of the sum.
  std::function<int64_t(int64_t)> code_function(int64_t channel) const;

  // Puts what follows from these sums in the place of the product: from all of them, or from one,
  // which then stands for every element.
  void substitute(Tensor sums, Excerpt& excerpt) const;
  void substitute(int64_t channel, int64_t sum, Excerpt& excerpt) const;

 private:
  int64_t rescaled(int64_t channel, int64_t sum) const;
  Rational unfolded_offset(int64_t channel) const;

  const Product& product_;
  Arithmetic arithmetic_;
  std::vector<int64_t> biases_;
  std::vector<Rescaler> rescalers_;
};

// With a tail: a channel's exact code, less the zero point, where the sum is stride * t.
Staircase exact_staircase(const Product& product, int64_t channel, int64_t stride = 1);

}  // namespace exactq::prover
