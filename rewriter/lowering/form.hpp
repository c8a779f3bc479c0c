#pragma once

#include <optional>
#include <vector>

#include "rewriter/lowering/field.hpp"
#include "rewriter/plan/plan.hpp"

namespace exactq::rewriter {

using plan::Slot;

struct Term {
  Field scale;
  Slot slot;
};

// The affine type of a tensor: it equals offset + the sum of scale * slot, exactly, with every
// part broadcast to its shape.
struct Form {
  std::vector<Term> terms;  // Each on a slot of its own.
  Field offset;

  static Form of(Slot slot) { return {{{Field(1), slot}}, {}}; }
  static Form constant(Field value) { return {{}, std::move(value)}; }

  bool is_constant() const { return terms.empty(); }
  std::vector<Slot> slots() const;
  op::Affine coefficients() const;
};

// Nothing if the tensor is no affine function of integers, or not a cheap one.
using MaybeForm = std::optional<Form>;

Form operator+(Form a, const Form& b);
Form operator*(Form form, const Field& factor);
inline Form operator-(Form form) { return std::move(form) * Field(-1); }
inline Form operator-(Form a, Form b) { return std::move(a) + -std::move(b); }

}  // namespace exactq::rewriter
