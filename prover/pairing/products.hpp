#pragma once

#include "prover/pairing/symbol.hpp"

namespace exactq::prover::pairing {

// Each gives nothing unless its two operands are whole numbers.
std::optional<Symbol> convolution(Algebra& algebra, const op::Conv& conv,
                                  const std::vector<Symbol>& in, const Shape& shape);
std::optional<Symbol> matrix_product(Algebra& algebra, const std::vector<Symbol>& in,
                                     const Shape& shape);

// A wide product may be computed as a sum of products of its operands' digits. This puts those
// together again, where the whole is a product that is already known.
Sum with_products_joined(Algebra& algebra, const Sum& sum);

}  // namespace exactq::prover::pairing
