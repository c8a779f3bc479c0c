#pragma once

#include "prover/sum.hpp"

// Moves coefficients by following every element, where the rewriter reasons about axes.
namespace exactq::prover {

// The input element that a Move puts at output element `index`, or op::Move::kFill.
int64_t source_of(const op::Move& move, int64_t index);
bool has_fill(const op::Move& move);

// Zero where the Move fills.
Exacts moved_values(const Exacts& values, const op::Move& move, const Shape& from, const Shape& to);

// For the coefficient of a moved slot, which is free where the slot is zero.
Exacts moved_coefficient(const Exacts& values, const op::Move& move, const Shape& from,
                         const Shape& to);

Exacts reshaped_values(const Exacts& values, const Shape& from, const Shape& to);

// The Move that takes position source(i) of `axis` to each position i below `length`. A source
// may be op::Move::kFill.
op::Move selection(const Shape& from, int axis, int64_t length,
                   const std::function<int64_t(int64_t)>& source);

}  // namespace exactq::prover
