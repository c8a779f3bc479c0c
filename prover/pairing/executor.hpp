#pragma once

#include "prover/pairing/symbol.hpp"

namespace exactq::prover::pairing {

using MaybeSum = std::optional<Sum>;
using MaybeSymbol = std::optional<Symbol>;
using Symbols = std::vector<Symbol>;

// What plans and graphs have in common: operators with exact results.
class Executor {
 public:
  explicit Executor(Algebra& algebra) : algebra_(algebra) {}

 protected:
  bool has_bounds(const Sum& sum) const;
  MaybeSymbol movement(const Operator& op, const Symbols& in, const Shape& shape);
  Symbol affine(const op::Affine& op, Symbols in, const Shape& shape);
  MaybeSymbol exact(const Operator& op, const Symbols& in, const Shape& shape);

  Algebra& algebra_;
};

}  // namespace exactq::prover::pairing
