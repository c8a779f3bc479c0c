#pragma once

#include <random>

#include "driver/samples.hpp"
#include "graph/region.hpp"

// Inputs on which two lowerings are likely to part.
namespace exactq {

// The cost of running the regions once, in elements of a simple operator.
double work_of(const Graph& graph, const std::vector<Region>& regions);

// Successive attempts go through a few kinds of probe, of which the first has most in one.
class Prober {
 public:
  static constexpr int kKinds = 6;

  Prober(const Graph& graph, uint64_t seed) : sampler_(graph, seed) {}

  Tensor codes(const Tensor& sample, Range range, int attempt);

  // For an input of the model. About `most_huge` of its floats may be huge or infinite.
  Tensor input(ValueId value, const Tensor& sample, int attempt, int64_t most_huge);

  std::mt19937_64& random() { return sampler_.random(); }

 private:
  Sampler sampler_;
};

}  // namespace exactq
