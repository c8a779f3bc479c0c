#pragma once

#include <optional>

#include "rewriter/plan/plan.hpp"

// For recognizing the steps of a plan.
namespace exactq::engine {

// Null unless the step applies an Op.
template <class Op>
const Op* applied(const plan::Step& step) {
  const auto* apply = std::get_if<plan::Apply>(&step.action);
  return apply == nullptr ? nullptr : std::get_if<Op>(&apply->op);
}

template <class Op>
bool applies(const plan::Step& step, typename Op::Kind kind) {
  const Op* op = applied<Op>(step);
  return op != nullptr && op->kind == kind;
}

// Whether the step holds stored floats, each of which is a float32 value.
inline bool holds_float32_values(const plan::Step& step) {
  return step.domain == plan::Domain::Stored && is_float(step.type) &&
         (bit_width(step.type) == 16 || bit_width(step.type) == 32);
}

// The one positive scale that the step puts on its one operand, if that is a double of modest size.
// The step may also add one offset to all elements.
inline std::optional<double> only_scale_of(const plan::Step& step) {
  const auto* affine = applied<op::Affine>(step);
  if (affine == nullptr || step.domain != plan::Domain::Enclosure || affine->scales.size() != 1 ||
      !affine->scales[0].is_scalar() || !affine->offset.is_scalar()) {
    return std::nullopt;
  }
  const Rational& exact = affine->scales[0].values[0];
  const double scale = exact.get_d();
  return scale > 0x1p-150 && scale < 0x1p150 && exact == scale ? std::optional(scale)
                                                               : std::nullopt;
}

}  // namespace exactq::engine
