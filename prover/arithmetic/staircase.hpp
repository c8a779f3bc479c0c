#pragma once

#include "graph/data_type.hpp"
#include "graph/rational.hpp"

namespace exactq::prover {

int64_t nearest_even_within(const Rational& value, Range clamp);

// clamp(round_ties_to_even(slope * t + offset)) of an integer t, exactly.
class Staircase {
 public:
  Staircase(Rational slope, Rational offset, Range clamp);

  int64_t operator()(int64_t t) const;

  // The last integer up to `limit` with the same code as t.
  int64_t end_of_step(int64_t t, int64_t limit) const;

  // How far the value at t is from a tie, as a double gives it.
  double distance_to_tie(int64_t t) const;

 private:
  Rational slope_;
  Rational offset_;
  double rough_slope_;
  double rough_offset_;
  Range clamp_;
};

}  // namespace exactq::prover
