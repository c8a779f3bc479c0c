#pragma once

#include <array>

#include "prover/pairing/algebra.hpp"

namespace exactq::prover::pairing {

// Two sums at one element, as functions of a few integers: the atoms that are not elementwise.
// It evaluates them on intervals, and so exactly on a point.
class Circuit {
 public:
  struct Interval {
    BigInt low;
    BigInt high;
  };

  // (constant + the sum of factor * a gate's integer) / denominator.
  struct Line {
    std::vector<std::pair<size_t, BigInt>> terms;
    BigInt constant;
    BigInt denominator;
    Interval numerator;
  };

  // An atom, whose value is an integer over `unit`.
  struct Gate {
    Slot slot;
    const Atom* atom;
    bool is_shared;  // By both sums.
    std::vector<Line> operands;
    BigInt unit;
    Interval clamp;
    Interval value;
  };

  // Throws Unproved if some variable is not a bounded integer.
  Circuit(const Algebra& algebra, const Sum& first, const Sum& second);

  // The elements at which the functions differ, as a shape that broadcasts to the sums'.
  const Shape& channels() const { return channels_; }
  // Takes a channel's numbers, and gives each variable its whole range.
  void select(int64_t channel);
  void evaluate();

  // Operands come first, and the variables before all.
  std::vector<Gate> gates;
  size_t variables = 0;
  Line first;
  Line second;
  Line difference;

 private:
  Line line_of(const Sum& sum, int64_t channel) const;
  void evaluate(Line& line) const;
  void evaluate(Gate& gate) const;

  std::array<Sum, 3> sums_;
  std::map<Slot, size_t> places_;
  Shape channels_;
};

// A bound on the magnitude of the difference, for the intervals that were last evaluated.
BigInt bound_by_error(const Circuit& circuit);

}  // namespace exactq::prover::pairing
