#pragma once

#include "prover/pairing/distance.hpp"
#include "prover/pairing/side.hpp"

// Finds, for the tensors of an original model, those of a foreign one that stand for them, and
// bounds the distance of each pair, with the pairs above it taken as equal.
namespace exactq::prover::pairing {

struct Pair {
  Part original;
  Part foreign;
  // Element i of the original's output is element order[i] of the foreign one, less the shift.
  Order order;
  int64_t shift = 0;
  int64_t allowed = 0;
  bool is_discrete = false;  // A truth or an index, to which no error is allowed.
  // The outputs of the Qs inside the original part, which the foreign one has fused away.
  std::vector<ValueId> fused;
  // Every way in which those may be off, with all their elements alike; none if that is too many,
  // or a sum follows them.
  std::vector<std::map<ValueId, int64_t>> nudges;
  // Where a right fusion lies, given the span of the nudged results.
  enum Fusion : uint8_t { Inside, WithinItsWidth, Anywhere } fusion = Anywhere;
  Distance distance;
  bool needs_nudges = false;  // The bound is from the span of the nudged results.
  Slot leaf = kNone;          // What the parts below know the pair as.
};

struct Subject {
  const Graph& graph;
  Plans plans;
  // Those of the two subjects correspond in order, and have the same types and shapes.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

struct Pairing {
  Algebra algebra;
  // For each leaf, the original's tensor that it was made for.
  std::map<Slot, Link> leaves;
  // Each region of the original is in one or more.
  std::vector<Pair> pairs;
};

// Whether a pair's two tensors are near each other on some sample, given the pairs so far.
using AgreementTest = std::function<bool(const Pairing&, const Pair&)>;

Pairing pair_up(const Subject& original, const Subject& foreign, int64_t max_ulp,
                const AgreementTest& agrees);

}  // namespace exactq::prover::pairing
