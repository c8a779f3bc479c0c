#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/region.hpp"
#include "prover/arithmetic/arithmetic.hpp"

// A region's output as some target, or some faulty lowering, computes it. `tensors` holds the
// region's inputs; constants are taken from the graph. Both calls throw what the oracle throws.
namespace exactq::prover {

struct Computed {
  Tensor output;       // Empty if it is not known for this region.
  std::string reason;  // Why not.
};

Computed compute(const Graph& graph, const Region& region, const Tensors& tensors,
                 const Arithmetic& arithmetic);

// One fault in an otherwise exact lowering.
enum class Mistake : uint8_t {
  BiasPassedThrough,
  BiasQuantizationIgnored,
  BiasZeroPointIgnored,
  BiasDropped,
  BiasRoundedToInt32,
  BiasOnFirstChannelScale,
  FirstChannelScale,
  WeightZeroPointIgnored,
  PaddedWithCodeZero,
  SaturatingPairSum,
  WrappedAccumulator,
  ActivationDropped,
  TiesAwayFromZero,
  TiesUpward,
  ZeroPointBeforeRounding,
  RoundedDown,
  Truncated,
};

struct KnownMistake {
  Mistake mistake;
  std::string_view name;         // Such as "bias-passed-through".
  std::string_view description;  // A clause: "the bias's codes are added without rescaling".
};
const std::vector<KnownMistake>& known_mistakes();

// The output may equal the exact one, where the mistake does no harm on these inputs.
Computed compute(const Graph& graph, const Region& region, const Tensors& tensors, Mistake mistake);

}  // namespace exactq::prover
