#pragma once

#include "prover/pairing/algebra.hpp"

// Tensors as terms, and what movement does to them. A change of layout is only noted, so that two
// models that compute the same in different layouts come to the same terms.
namespace exactq::prover::pairing {

// Element i of the tensor is element order[i] of the term. The order is a permutation.
struct Symbol {
  Term term;
  Shape shape;
  Order order;

  static Symbol of(const Term& term) { return {term, term.shape}; }
  static Symbol of(const Exacts& values) {
    return of({Sum::fixed(compacted(values)), values.shape});
  }
  // Another function of the same elements.
  Symbol with(Sum sum) const { return {{normalized(std::move(sum)), term.shape}, shape, order}; }
};

// In the tensor's own shape and order.
Term materialized(Algebra& algebra, const Symbol& x);

Symbol moved(Algebra& algebra, const Symbol& x, const Order& order, const Shape& shape,
             const Rational& fill = 0);

// Axis k of the result is axis axes[k] of x.
Symbol transposed(Algebra& algebra, const Symbol& x, const std::vector<int>& axes);

// The transposition that gives x the shape of its term, or else the one that changes nothing.
std::vector<int> axes_of_term(const Symbol& x);

// The operands of an elementwise operator, in one layout.
struct Aligned {
  Symbol frame;
  std::vector<Sum> sums;
};
Aligned aligned(Algebra& algebra, const std::vector<Symbol>& operands, const Shape& shape);

}  // namespace exactq::prover::pairing
