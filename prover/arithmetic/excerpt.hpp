#pragma once

#include "prover/arithmetic/extract.hpp"

namespace exactq::prover {

// A copy of one region on fixed inputs, in which values can be replaced. The oracle then computes
// all that follows them. ValueIds are those of the original graph.
class Excerpt {
 public:
  explicit Excerpt(const Site& site);

  // `affine` has one term, on `integers`.
  void replace(ValueId real, Tensor integers, op::Affine affine);
  // The node that makes this value passes its first input on.
  void bypass(ValueId real);
  // Adds a constant to the real input of the last node.
  void shift_before_last_node(const Rational& amount);

  Tensor evaluate() const;
  Tensor evaluate_element(int64_t index) const;

 private:
  Node& producer(ValueId original) {
    return copy_.graph.nodes[copy_.graph.values[copy_.own(original)].producer];
  }

  Extract copy_;
};

}  // namespace exactq::prover
