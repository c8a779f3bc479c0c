#pragma once

#include "prover/pairing/symbol.hpp"

namespace exactq::prover::pairing {

// What products and selections do alike on the way to an atom::Applied.

// Takes from a sum the first number of its constant.
Rational take_offset(Sum& sum);

// Gives a constant one form, whatever its type and zero point were.
std::optional<Tensor> with_values_centered(Algebra& algebra, Term& term);

// The operator's atom, or its value if the operands are constants.
Sum applied(Algebra& algebra, const Operator& op, std::vector<Term> operands, const Shape& shape,
            Bounds range);

// Takes position source(i) of the axis to each position i below `length`.
Symbol selected(Algebra& algebra, const Symbol& x, int axis, int64_t length,
                const std::function<int64_t(int64_t)>& source);

// Whether the last position that a window reads on each axis is inside the input.
bool ends_inside(const op::Window& window, const Shape& input, const Shape& output,
                 bool at_first_tap);

bool meets_padding(const op::Window& window, const Shape& input, const Shape& output);

// The output's shape implies the padding at the end.
op::Window without_idle_fields(op::Window window);

}  // namespace exactq::prover::pairing
