#pragma once

#include <optional>
#include <vector>

#include "prover/arithmetic/bias.hpp"
#include "prover/arithmetic/contraction.hpp"
#include "prover/arithmetic/factor.hpp"
#include "prover/arithmetic/tail.hpp"

namespace exactq::prover {

// A Conv, MatMul or Gemm of two quantized tensors, with its bias. An element of a channel is
//   step * (the sum of (data - zero point) * (weight - zero point), plus the offset).
struct Product {
  // The bias in steps of the accumulator.
  struct Offset {
    Rational exact;
    int64_t nearest = 0;  // Saturated far beyond any accumulator.
    double rest = 0;      // The exact value less the nearest.

    Offset() = default;
    explicit Offset(Rational steps);
    double rough() const { return static_cast<double>(nearest) + rest; }
  };
  struct Channel {
    double weight_scale = 1;
    int64_t weight_zero_point = 0;
    Offset offset;
  };

  const Node* node;
  bool weights_are_left;
  Contraction contraction;
  Factor data;  // Per-tensor.
  Factor weights;
  double alpha = 1;
  std::vector<Channel> channels;
  std::optional<Bias> bias;
  // No accumulator takes the bias: the operator adds it in float, or no scale is known to fold it
  // on.
  bool adds_bias_in_float = false;
  ValueId sum = kNone;       // The real value, with the bias.
  int sum_axis = 0;          // Along which its channels run.
  std::optional<Tail> tail;  // If that starts at the sum.

  bool is_whole() const { return data.is_whole && weights.is_whole; }
  Rational step(int64_t channel) const;
  double rough_step(int64_t channel) const {
    return alpha * data.scales[0] * channels[channel].weight_scale;
  }
  const Bias::Element& bias_at(int64_t channel) const {
    return bias->elements[channel % std::ssize(bias->elements)];
  }
};

// The region's Conv, MatMul and Gemm nodes.
std::vector<NodeId> product_nodes(const Site& site);

// Whether the region's output is the accumulator itself, as in ConvInteger and MatMulInteger.
bool gives_the_accumulator(const Site& site);

// Throws NotKnown if the product has no one integer accumulator for each element.
Product product_at(const Site& site, NodeId id);

}  // namespace exactq::prover
