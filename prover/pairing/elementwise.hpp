#pragma once

#include "prover/pairing/algebra.hpp"

namespace exactq::prover::pairing {

// Exact elementwise functions of sums that have bounds, and all the same shape.
class Elementwise {
 public:
  Elementwise(Algebra& algebra, Shape shape) : algebra_(algebra), shape_(std::move(shape)) {}

  Sum rounded(const Sum& x, atom::Rounded::Mode mode);
  // No low bound may be above its high one.
  Sum clamped(const Sum& x, const Exacts& low, const Exacts& high);
  Sum product(const Sum& a, const Sum& b);
  Sum maximum(const Sum& a, const Sum& b);
  Sum minimum(const Sum& a, const Sum& b);

  // Each of the rest gives nothing for what it cannot express.
  std::optional<Sum> looked_up(const Tensor& integers, const Sum& index);
  // As a tensor of `type` holds it: an integer is truncated and wraps, and a float is rounded.
  std::optional<Sum> stored(const Sum& x, DataType type);
  // Before the result is stored.
  std::optional<Sum> exact(const Operator& op, const std::vector<Sum>& in);

 private:
  Bounds bounds(const Sum& x) const { return algebra_.bounds(x).value(); }
  Sum positive_part(const Sum& x) { return maximum(x, {}); }
  Sum leaky(const Sum& x, const Sum& slope);
  std::optional<Sum> exceeds(const Sum& a, const Sum& b);
  std::optional<Sum> rounded_to_float(const Sum& x, DataType type);

  std::optional<Sum> formula(const op::Unary& op, const Sum& x);
  std::optional<Sum> formula(const op::Binary& op, const Sum& a, const Sum& b);

  Algebra& algebra_;
  Shape shape_;
};

}  // namespace exactq::prover::pairing
