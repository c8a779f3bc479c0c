#pragma once

#include "rewriter/lowering/lowering.hpp"

namespace exactq::rewriter {

// The form on slots that have all of `shape`, stated for the prover.
Form spelled_out(const Site& site, const Form& form, const Shape& shape);

// Moves a form that is spelled out. The fill is zero.
Form move_form(const Site& site, const op::Move& move, const Form& form, const Shape& from,
               const Shape& to);

Form reshape_form(const Site& site, const Form& form, const Shape& from, const Shape& to);

}  // namespace exactq::rewriter
