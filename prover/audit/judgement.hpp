#pragma once

#include <optional>
#include <vector>

#include "prover/arithmetic/site.hpp"
#include "prover/prover.hpp"

namespace exactq::prover {

struct Evidence {
  Witness witness;
  int64_t ulp = 0;  // The error that it shows.
  // Of a product.
  std::optional<int64_t> channel;
  std::optional<int64_t> sum;
  bool saturates_pairs = false;
};

// How far an arithmetic can be from a region.
struct Judgement {
  std::optional<int64_t> bound_ulp;  // For all inputs; nothing if there is none.
  std::optional<Evidence> evidence;  // Of more than was allowed.
};

// Values of all of a region's inputs, of which those that are no constants may be written to: the
// ones at hand, and else zero points, scales of 1 or zeros.
Tensors blank_inputs(const Site& site);
void fill(Tensor& codes, int64_t code);
Tensor ones_like(const Value& scale);

// Compares an output that a target gave for `inputs` with the oracle's.
Evidence evidence_from(const Site& inputs, const Tensor& actual);

}  // namespace exactq::prover
