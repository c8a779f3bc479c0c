#pragma once

#include <functional>
#include <vector>

#include "rewriter/lowering/lowering.hpp"

// Multiplying two forms, term by term.
namespace exactq::rewriter {

// Elementwise.
Form multiply(const Site& site, const Form& a, const Form& b);

// 1 where the form is above zero, else 0.
Form is_positive(const Site& site, const Form& form);

// max(form, 0). Nothing where an enclosure would be faster, and allowed.
MaybeForm positive_part(const Site& site, const Form& form);

// One operand of a sum of products.
struct Factor {
  Form form;
  Shape shape;
  std::vector<int> summed_axes;
  // Takes a scale that is the same along the summed axes to the output's axes.
  std::function<Field(const Field&)> to_output = std::identity();
};

// A Conv or MatMul, in which each output is a sum of at most `depth` products.
Form contract(const Site& site, const Operator& op, const Factor& a, const Factor& b,
              int64_t depth);

}  // namespace exactq::rewriter
